#include "inspector/report/labels.h"

#include <inttypes.h>
#include <string.h>

#include "base/map.h"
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

/* The length of an "operator<<" or a "->" at the start of `text`, whose brackets pair with none. */
static size_t operator_length(const char *text)
{
    static const char *const operators[] = { "operator<=>", "operator<<", "operator>>",
                                             "operator<",   "operator>",  "->" };

    for (size_t i = 0; (*text == 'o' || *text == '-') && i < COUNT_OF(operators); i++)
        if (string_starts_with(text, operators[i]))
            return strlen(operators[i]);
    return 0;
}

static const char *without_template_arguments(struct arena *arena, const char *name)
{
    char *brief = arena_alloc(arena, strlen(name) + 1, strlen("<..."));
    char *end = brief;
    int depth = 0;

    for (const char *at = name; *at; at++) {
        size_t length = operator_length(at);
        if (length) {
            end = mempcpy(end, at, depth ? 0 : length);
            at += length - 1;
            continue;
        }
        depth -= *at == '>';
        if (depth < 0)
            return name;
        if (!depth)
            *end++ = *at;
        if (*at == '<' && !depth++)
            end = stpcpy(end, "...");
    }
    /* Rust's "<T as Trait>::f" is all brackets. */
    return depth || *name == '<' || strlen(brief) >= strlen(name) ? name : brief;
}

const char *frame_brief_name(struct arena *arena, const struct report_frame *frame)
{
    const char *name = frame_name(arena, frame);

    if (strchr(name, '<'))
        name = without_template_arguments(arena, name);
    if (string_matches(name, "*{lambda*}::operator()"))
        return arena_strndup(arena, name, strlen(name) - strlen("::operator()"));
    return name;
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

/* It came with a package: the system's, or one that a language's package manager fetched. */
static bool is_packaged(const struct report_frame *frame)
{
    if (string_matches(frame->file, "/usr/local/include/* */.cargo/registry/* */pkg/mod/*"))
        return true;
    return !frame->language &&
           string_matches(frame->module, "/lib/* /lib64/* /usr/lib/* /usr/lib64/* /usr/libexec/* "
                                         "/bin/* /sbin/* /usr/bin/* /usr/sbin/* "
                                         "/usr/local/lib*.so* */site-packages/*");
}

enum ownership {
    OWN_NOT,
    OWN_PACKAGED_UNNAMED,
    OWN_PACKAGED,
    OWN_PACKAGED_WITH_SOURCE,
    OWN_UNPACKAGED,
    OWN_WITH_SOURCE,
};

/* No list has every library, and the user's own program may be packaged too: so this only ranks. */
static enum ownership rank_ownership(const struct report_frame *frame)
{
    if (frame->library || frame->signal_return || string_is(frame->function, "_start"))
        return OWN_NOT;
    if (!is_packaged(frame))
        return frame->file ? OWN_WITH_SOURCE : OWN_UNPACKAGED;
    return frame->file       ? OWN_PACKAGED_WITH_SOURCE
           : frame->function ? OWN_PACKAGED
                             : OWN_PACKAGED_UNNAMED;
}

const struct report_frame *stack_own_frame(const struct report_stack *stack)
{
    const struct report_frame *mpi = stack_mpi_call(stack), *own = NULL;
    enum ownership best = OWN_NOT;
    bool managed = false;

    list_each(frame, &stack->frames) {
        /* A guessed frame may be a stale one, so it never displaces another. */
        if (best == OWN_WITH_SOURCE || (own && frame->guessed))
            break;
        enum ownership rank = mpi && frame <= mpi ? OWN_NOT : rank_ownership(frame);
        managed |= frame->language != NULL;
        if (rank > best) {
            best = rank;
            own = frame;
        }
    }
    /* An offset in an interpreter's extension says less than the library code that called it. */
    return managed && best == OWN_PACKAGED_UNNAMED ? NULL : own;
}

/* The frames through which every goroutine or Java thread goes to sleep. */
static bool is_parking(const struct report_frame *frame)
{
    return frame->language &&
           string_matches(frame->function,
                          "runtime.* internal/* sync.* jdk.internal.misc.* java.lang.Object.wait* "
                          "java.util.concurrent.locks.* *.ForkJoinPool.*anagedBlock");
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
        if (!frame_in_libc(frame) && !is_parking(frame))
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

const char *process_title(const struct report_process *process)
{
    const char *first = process->command.count ? process->command.items[0] : "";

    return *first != '/' && *first != '.' && strchr(first, ' ') ? first : NULL;
}

const char *title_brief(struct arena *arena, const char *title)
{
    enum { LONGEST = 160 };
    size_t length = strnlen(title, LONGEST);

    while (length && title[length - 1] == ' ')
        length--;
    return arena_strndup(arena, title, length);
}

uint64_t hash_title(uint64_t key, const char *title)
{
    for (const char *at = title ? title : ""; *at; at++)
        if (*at < '0' || *at > '9')
            key = hash_word(key, (unsigned char)*at);
    return key;
}

const char *process_label(struct arena *arena, const struct report_process *process)
{
    enum { LONGEST_PATH = 24 };

    if (!process->command.count)
        return arena_printf(arena, "%d", process->pid);

    const char *program = process->command.items[0];
    if (process_title(process))
        return arena_printf(arena, "%d (%s)", process->pid, title_brief(arena, program));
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
