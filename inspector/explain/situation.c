#include <ctype.h>
#include <strings.h>

#include "inspector/explain/explain.h"
#include "inspector/model/thread_stack.h"

static const char signal_hint[] =
    "a signal handler may call only async-signal-safe functions, and must take no lock";

/* Whether a word of a snake_case or CamelCase name begins or ends just before `at`. */
static bool is_word_edge(const char *name, const char *at)
{
    const unsigned char *letter = (const unsigned char *)at;

    return at == name || !isalpha(letter[-1]) || !isalpha(letter[0]) ||
           (isupper(letter[0]) && (islower(letter[-1]) || islower(letter[1])));
}

/* By whole words, so that "default" is no "fault". */
static bool speaks_of_crash(const char *name)
{
    static const char *const words[] = { "crash", "crashpad", "fault",   "segfault",
                                         "fatal", "segv",     "sigsegv", "deadly" };

    for (const char *at = name; at && *at; at++) {
        for (size_t i = 0; i < COUNT_OF(words) && is_word_edge(name, at); i++) {
            size_t length = strlen(words[i]);
            if (strncasecmp(at, words[i], length) == 0 && is_word_edge(name, at + length))
                return true;
        }
    }
    return false;
}

/* The signal's number is not kept, so this goes by the handler's name, or by an abort below it. */
static bool handles_crash(const struct thread *thread, size_t signal_frame)
{
    /* The signal frame, up to three of glibc's pthread_kill, raise, and abort. */
    enum { RAISING_DEPTH = 6 };
    struct process *process = thread->process;

    for (size_t i = 0; i < signal_frame; i++)
        if (speaks_of_crash(thread_function(thread, i)))
            return true;
    return stack_find(&process->stacks, process->space, thread->stack, signal_frame,
                      signal_frame + RAISING_DEPTH, "abort") != NO_FRAME;
}

/* It waits for a thread that the fork left behind: a lock's holder, or a pool's workers. */
static bool was_left_by_fork(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;
    struct futex_wait futex;

    if (!thread->process->snapshot->forked_without_exec || !resource)
        return false;
    if (resource->analysis.holders.count)
        return resource->analysis.lost_in_fork;
    return thread->process->threads.count == 1 && !thread->wait.timed &&
           futex_wait_from_call(&thread->snapshot->call, &futex) && futex.private;
}

static struct situation suspension(const struct thread_snapshot *snapshot)
{
    if (snapshot->state == 'T')
        return (struct situation){ "stopped by job control",
                                   "it was stopped by a signal; SIGCONT lets it go on", true };
    return (struct situation){ .text = snapshot->frozen
                                           ? "frozen with its cgroup, as by docker pause"
                                           : "stopped by a debugger or another tracer" };
}

struct situation explain_situation(const struct thread *thread)
{
    int signal_frame = stack_signal_frame(thread->stack);

    if (thread_is_suspended(thread->snapshot))
        return suspension(thread->snapshot);
    if (thread->snapshot->state == 'Z' && thread->process->threads.count == 1)
        return (struct situation){ .text = "a zombie: it has exited, and has not been waited for" };
    if (!thread->stack->count)
        return (struct situation){ 0 };
    if (was_left_by_fork(thread))
        return (
            struct situation){ "forked and not yet exec'd",
                               "fork copies locks and thread pools, but not their threads; exec at "
                               "once, or use posix_spawn or pthread_atfork",
                               true };
    if (signal_frame != NO_FRAME)
        return (struct situation){ .text = handles_crash(thread, signal_frame)
                                               ? "in a crash handler"
                                               : "in a signal handler",
                                   .hint = signal_hint };
    return thread_runtime_situation(thread);
}
