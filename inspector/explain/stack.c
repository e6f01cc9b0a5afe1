#include "base/strings.h"
#include "inspector/explain/explain.h"
#include "inspector/explain/splice.h"
#include "inspector/model/library_code.h"
#include "inspector/model/thread_view.h"
#include "unwind/dwarf/source.h"
#include "unwind/symbols/symbols.h"
#include "unwind/variables/variables.h"

/* The report outlives the space, whose strings many frames share. */
static const char *keep(struct arena *arena, struct map *strings, const char *text)
{
    const char *copy = text ? map_get(strings, (uintptr_t)text) : NULL;

    if (text && !copy) {
        copy = arena_strdup(arena, text);
        map_put(arena, strings, (uintptr_t)text, copy);
    }
    return copy;
}

static bool is_system_library(struct module *module)
{
    return module &&
           string_matches(module_soname(module),
                          "libc++.so* libc++abi.so* libm.so* libdl.so* librt.so* libstdc++.so* "
                          "libgcc_s* libgomp* libomp.so* libglib-2* "
                          "libabsl_* libstd-* linux-vdso* libevent-* libevent_* libmpi.* libmpi_* "
                          "libmpich* libopen-* libpmix* mca_* libucp.* libuct.* libfabric*");
}

static const struct report_stack *frames_at(struct process *process, uint64_t code,
                                            struct arena *arena, struct map *strings)
{
    const struct code_location *location = space_locate(process->space, code);
    struct report_stack *known = map_get(strings, (uintptr_t)location + 1);

    if (known)
        return known;
    known = arena_new(arena, struct report_stack);
    struct module *module = space_module_at(process->space, code);
    bool in_library = is_system_library(module);
    for (size_t i = 0; i < location->count; i++) {
        const struct source_frame *source = &location->frames[i];
        list_add(arena, &known->frames,
                 (struct report_frame){
                     .offset = location->bias,
                     .function = keep(arena, strings, source->function),
                     .file = keep(arena, strings, source->file),
                     .module = keep(arena, strings, location->module),
                     .unnamed_reason =
                         source->function ? NULL : keep(arena, strings, location->unnamed_reason),
                     .line = source->line,
                     .language = source->language,
                     .inlined = source->inlined,
                     .library = in_library || is_linked_in_library(source) ||
                                process_classify_frame(process, module, source) == FRAME_LIBRARY,
                 });
    }
    map_put(arena, strings, (uintptr_t)location + 1, known);
    return known;
}

static void add_native_frames(struct process *process, const struct stack_frame *entry,
                              struct arena *arena, struct map *strings, struct report_stack *ret)
{
    const struct report_stack *resolved = frames_at(process, entry->code, arena, strings);

    list_each(template, &resolved->frames) {
        struct report_frame *frame = list_add(arena, &ret->frames, *template);
        frame->pc = entry->pc;
        frame->offset = frame->module ? entry->pc - template->offset : 0;
        frame->found_by = entry->found_by;
        frame->signal_return = entry->signal_return;
        frame->guessed = entry->guessed;
    }
}

struct report_stack explain_stack(const struct thread *party, struct arena *arena,
                                  struct map *strings)
{
    const struct stack *stack = party->stack;
    struct report_stack shown = { .end = stack->count     ? arena_strdup(arena, stack->end)
                                         : party->managed ? "complete"
                                                          : "its registers could not be read" };

    for (struct splice at = { .party = party }; splice_next(&at);)
        shown.frames.capacity += at.width;
    shown.frames.items = arena_array(arena, shown.frames.capacity, struct report_frame);
    for (struct splice at = { .party = party }; splice_next(&at);) {
        if (at.frame.kind == REFERS_TO_NATIVE) {
            add_native_frames(party->process, &stack->frames[at.frame.index], arena, strings,
                              &shown);
            continue;
        }
        const struct managed_frame *frame = &party->managed->frames.items[at.frame.index];
        list_add(arena, &shown.frames,
                 (struct report_frame){ .function = keep(arena, strings, frame->function),
                                        .file = keep(arena, strings, frame->file),
                                        .line = frame->line,
                                        .library = frame->library,
                                        .language = frame->language });
    }
    return shown;
}

const struct report_frame *explain_site(const struct process *process,
                                        const struct source_site *site, struct arena *arena)
{
    struct source_frame found = { .function = site->function,
                                  .file = site->file,
                                  .line = site->line };

    if (site->code && process->space) {
        /* A lock_guard is inlined into the user's line, so the library's frames are passed over. */
        const struct code_location *location = space_locate(process->space, site->code);
        for (size_t i = 0; i < location->count; i++) {
            found = location->frames[i];
            if (!is_linked_in_library(&found) &&
                process_classify_frame(process, space_module_at(process->space, site->code),
                                       &found) != FRAME_LIBRARY)
                break;
        }
    }
    if (!found.function && !found.file)
        return NULL;

    struct report_frame *shown = arena_new(arena, struct report_frame);
    *shown = (struct report_frame){ .function = arena_strdup(arena, found.function),
                                    .file = arena_strdup(arena, found.file),
                                    .line = found.line };
    return shown;
}

void explain_arguments(struct thread *thread, struct arena *arena, struct report_thread *ret)
{
    enum { MOST_FRAMES = 256 };
    struct space *space = thread->process->space;
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;

    for (struct splice at = { .party = thread }; splice_next(&at);) {
        size_t i = at.frame.index;
        if (at.frame.kind != REFERS_TO_NATIVE)
            continue;
        /* A thread that has moved on may unwind differently now. */
        if (i >= frames->count || i >= MOST_FRAMES ||
            frames->items[i].registers.pc != thread->stack->frames[i].pc)
            break;
        struct argument_list arguments = { 0 };
        frame_arguments(space, &view.memory, frames, i, arena, &arguments);
        list_each(argument, &arguments)
            list_add(arena, &ret->args,
                     (struct report_argument){ at.number + argument->depth,
                                               arena_strdup(arena, argument->name),
                                               argument->value });
    }
}
