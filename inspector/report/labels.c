#include "inspector/report/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/strings.h"
#include "unwind/elf/libc_names.h"

/* What may follow a method's parameters. */
static bool is_qualifier(const char *text)
{
    text += string_starts_with(text, " const") ? strlen(" const") : 0;
    return !text[strspn(text, " &")];
}

/* How much of a demangled name comes before its parameter list. */
static size_t length_without_parameters(const char *name)
{
    const char *at = strrchr(name, ')');
    int depth = 0;

    if (!at || !is_qualifier(at + 1))
        return strlen(name);
    for (; at > name; at--) {
        depth += (*at == ')') - (*at == '(');
        if (!depth)
            break;
    }

    size_t length = at - name;
    size_t keyword = strlen("operator");
    bool is_call_operator = length >= keyword && string_starts_with(at - keyword, "operator(");
    return !length || at[-1] == ' ' || is_call_operator ? strlen(name) : length;
}

const char *frame_name(struct arena *arena, const struct report_frame *frame)
{
    if (!frame->function)
        return frame_address(arena, frame);

    size_t length = length_without_parameters(frame->function);
    return frame->function[length] ? arena_strndup(arena, frame->function, length)
                                   : frame->function;
}

const char *frame_brief_name(struct arena *arena, const struct report_frame *frame)
{
    const char *name = frame_name(arena, frame);
    char *brief = arena_alloc(arena, strlen(name) + 1, strlen("<..."));
    char *end = brief;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        depth -= *at == '>';
        if (depth < 0)
            return name;
        if (!depth)
            *end++ = *at;
        if (*at == '<' && !depth++)
            end = stpcpy(end, "...");
    }
    /* Brackets that do not pair are an operator's; Rust's "<T as Trait>::f" is all brackets. */
    return depth || *name == '<' || strlen(brief) >= strlen(name) ? name : brief;
}

const char *frame_address(struct arena *arena, const struct report_frame *frame)
{
    if (frame->language && !frame->pc)
        return frame->language;
    if (!frame->module)
        return arena_printf(arena, "0x%" PRIx64, frame->pc);
    return arena_printf(arena, "%s+0x%" PRIx64, path_base_name(frame->module), frame->offset);
}

const char *frame_source(struct arena *arena, const struct report_frame *frame)
{
    if (!frame->file)
        return "";

    const char *file = path_base_name(frame->file);
    return frame->line ? arena_printf(arena, "%s:%d", file, frame->line) : file;
}

const char *frame_place(struct arena *arena, const struct report_frame *frame)
{
    return arena_printf(arena, "%s%s%s%s", frame_brief_name(arena, frame),
                        frame->file ? " at " : "", frame_source(arena, frame),
                        frame->guessed ? " (guessed)" : "");
}

bool frame_in_libc(const struct report_frame *frame)
{
    return frame->module && frame->library &&
           (libc_part_named(path_base_name(frame->module)) != LIBC_PART_NONE ||
            string_is(frame->module, "[vdso]"));
}

const struct report_frame *stack_mpi_call(const struct report_stack *stack)
{
    const struct report_frame *call = NULL;

    list_each(frame, &stack->frames)
        if (string_starts_with(frame->function, "MPI_") ||
            string_starts_with(frame->function, "PMPI_"))
            call = frame;
    return call;
}

const struct report_frame *stack_own_frame(const struct report_stack *stack)
{
    const struct report_frame *mpi = stack_mpi_call(stack);

    list_each(frame, &stack->frames)
        if ((!mpi || frame > mpi) && !frame->library && !frame->signal_return &&
            !string_is(frame->function, "_start"))
            return frame;
    return NULL;
}

const struct report_frame *stack_telling_frame(const struct report_stack *stack)
{
    const struct report_frame *own = stack_own_frame(stack), *innermost = NULL;

    if (own)
        return own;
    /* Whoever called into libc says more than libc's own innermost function. */
    list_each(frame, &stack->frames) {
        if (!frame->function || frame->inlined || string_is(frame->function, "_start"))
            continue;
        if (!frame_in_libc(frame))
            return frame;
        innermost = innermost ? innermost : frame;
    }
    if (innermost)
        return innermost;
    return stack->frames.count ? stack->frames.items : NULL;
}

const char *thread_name(const struct report_thread *thread)
{
    return thread->runtime_name ? thread->runtime_name : thread->name;
}

const char *party_label(struct arena *arena, const char *name, pid_t tid, int64_t task)
{
    if (task)
        return arena_printf(arena, "%s (task %" PRId64 ")", name && *name ? name : "unnamed", task);
    return arena_printf(arena, "%s (%d)", name && *name ? name : "thread", tid);
}

const char *thread_label(struct arena *arena, const struct report_thread *thread)
{
    return party_label(arena, thread_name(thread), thread->tid, thread->task);
}

const char *count_parties(struct arena *arena, size_t threads, size_t tasks)
{
    if (!tasks)
        return arena_printf(arena, "%zu thread%s", threads, plural(threads));
    if (!threads)
        return arena_printf(arena, "%zu task%s", tasks, plural(tasks));
    return arena_printf(arena, "%zu thread%s and %zu task%s", threads, plural(threads), tasks,
                        plural(tasks));
}

const char *process_label(struct arena *arena, const struct report_process *process)
{
    enum { LONGEST_PATH = 24 };

    if (!process->command.count)
        return arena_printf(arena, "%d", process->pid);

    const char *program = process->command.items[0];
    return arena_printf(arena, "%d (%s)", process->pid,
                        strlen(program) > LONGEST_PATH ? path_base_name(program) : program);
}

const char *wait_object(const struct report_wait *wait)
{
    if (wait->description)
        return wait->description;
    if (wait->name)
        return wait->name;
    return wait->unknown_kind ? wait->unknown_kind : wait_kind_names[wait->kind];
}

const char *seconds_brief(struct arena *arena, double seconds)
{
    static const struct {
        double seconds;
        char letter;
    } units[] = { { 86400, 'd' }, { 3600, 'h' }, { 60, 'm' }, { 1, 's' } };

    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (seconds >= 2 * units[i].seconds)
            return arena_printf(arena, "%d%c", (int)(seconds / units[i].seconds), units[i].letter);
    return arena_printf(arena, "%.1fs", (int)(seconds * 10) / 10.0);
}
