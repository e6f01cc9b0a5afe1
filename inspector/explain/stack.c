#include "base/strings.h"
#include "inspector/explain/explain.h"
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

/* A runtime that is linked into the program is known by its source files, or else by its names. */
static bool is_linked_in_library(const struct source_frame *source)
{
    if (source->file)
        return string_matches(source->file,
                              "/usr/include/* /usr/*/include/c++/* /usr/lib/gcc/* /rustc/* "
                              "*/library/std/* */library/core/* */sysdeps/* */nptl/* "
                              "*/absl/*");
    return string_matches(
        source->function,
        "__* _IO_* _dl_* _start pthread_* sem_* start_thread thread_start clone "
        "clone3 syscall std::* core::* alloc::* <std::* <core::* <alloc::* absl::*");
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
                     .inlined = source->inlined,
                     .library = in_library || is_linked_in_library(source) ||
                                process_classify_frame(process, module, source) == FRAME_LIBRARY,
                 });
    }
    map_put(arena, strings, (uintptr_t)location + 1, known);
    return known;
}

struct report_stack explain_stack(struct process *process, const struct stack *stack,
                                  struct arena *arena, struct map *strings)
{
    struct report_stack shown = { .end = stack->count ? arena_strdup(arena, stack->end)
                                                      : "its registers could not be read" };

    for (size_t i = 0; i < stack->count; i++)
        shown.frames.capacity += space_locate(process->space, stack->frames[i].code)->count;
    shown.frames.items = arena_array(arena, shown.frames.capacity, struct report_frame);
    for (size_t i = 0; i < stack->count; i++) {
        const struct stack_frame *entry = &stack->frames[i];
        const struct report_stack *resolved = frames_at(process, entry->code, arena, strings);
        list_each(template, &resolved->frames) {
            struct report_frame *frame = list_add(arena, &shown.frames, *template);
            frame->pc = entry->pc;
            frame->offset = frame->module ? entry->pc - template->offset : 0;
            frame->found_by = entry->found_by;
            frame->signal_return = entry->signal_return;
            frame->guessed = entry->guessed;
        }
    }
    return shown;
}

void explain_arguments(struct thread *thread, struct arena *arena, struct report_thread *ret)
{
    enum { MOST_FRAMES = 256 };
    struct space *space = thread->process->space;
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    size_t shown = 0;

    /* A thread that has moved on may unwind differently now. */
    for (size_t i = 0; i < frames->count && i < thread->stack->count && i < MOST_FRAMES &&
                       frames->items[i].registers.pc == thread->stack->frames[i].pc;
         i++) {
        struct argument_list arguments = { 0 };
        frame_arguments(space, &view.memory, frames, i, arena, &arguments);
        list_each(argument, &arguments)
            list_add(arena, &ret->args,
                     (struct report_argument){ shown + argument->depth,
                                               arena_strdup(arena, argument->name),
                                               argument->value });
        shown += space_locate(space, thread->stack->frames[i].code)->count;
    }
}
