#include <ctype.h>
#include <strings.h>

#include "inspector/explain/explain.h"
#include "inspector/runtimes/runtimes.h"

static const char signal_hint[] =
    "a signal handler may call only async-signal-safe functions, and must take no lock";

static const char initialising[] =
    "in a static initialiser, before main (_GLOBAL__sub_I_... is the compiler's function that "
    "constructs one source file's globals)";

/* The first that fits wins. */
static const struct {
    const char *frames;
    struct situation situation;
} by_frames[] = {
    { "__tsan_on_report* __asan_on_error*",
      { "in the program's hook for sanitizer reports",
        "the report hook runs with the runtime's thread registry locked; it must not wait for the "
        "program's locks",
        true } },
    { "__sanitizer::StopTheWorld*",
      { "stopping the other threads for a leak check",
        "the leak check waits for every thread to stop, and one that is in vfork or in state D "
        "cannot",
        true } },
    { "*::ReadFromSymbolizer*",
      { "waiting for the sanitizer's external symbolizer",
        "the symbolizer does not answer; check it, or set symbolize=0 in the sanitizer's options",
        true } },
    { "*::ReportFile::Write*",
      { "writing a sanitizer report",
        "nothing reads the report; drain stderr, or set log_path in the sanitizer's options",
        true } },
    { "__tsan::ReportRace* __tsan::OutputReport* __asan::Report*",
      { .text = "making a sanitizer report" } },
    { "exit __run_exit_handlers",
      { .text = "in exit()",
        .hint = "exit handlers and destructors of globals run while other threads may still hold "
                "locks, or wait for work that will not come" } },
    { "dlopen dlmopen _dl_open", { .text = "in dlopen" } },
    { "dlclose _dl_close", { .text = "in dlclose" } },
    { "_GLOBAL__sub_I_* _GLOBAL__I_* __static_initialization_and_destruction* "
      "__cxx_global_var_init* "
      "__libc_csu_init call_init* _dl_init",
      { .text = initialising } },
    { "fork __libc_fork", { .text = "in fork" } },
};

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

/* An initialiser that was tail-called has no telling name. From glibc 2.34, main has another
 * caller. */
static bool is_called_before_main(const struct thread *thread, size_t depth)
{
    const struct process *process = thread->process;
    int start = thread_find_frame(thread, depth, "__libc_start_main");

    return start > 0 && process->runtimes.libc == LIBC_GLIBC && !process->runtimes.pthread_module &&
           !module_is_libc(process, thread_module(thread, start - 1)) &&
           !thread_has_frame(thread, depth, "main");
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
    enum { DEEPEST = 128 };
    int signal_frame = stack_signal_frame(thread->stack);

    if (thread_is_suspended(thread->snapshot))
        return suspension(thread->snapshot);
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
    if (thread->wait.resource && wait_kind_is_lock(thread->wait.resource->kind) &&
        thread_has_frame(thread, DEEPEST, "*::ReportFile::Write*"))
        return (struct situation){ "about to write a sanitizer report",
                                   "the report file is locked by a write that has not returned, or "
                                   "that failed; check where log_path or stderr leads",
                                   true };
    for (size_t i = 0; i < COUNT_OF(by_frames); i++)
        if (thread_has_frame(thread, DEEPEST, by_frames[i].frames))
            return by_frames[i].situation;
    return (struct situation){ .text =
                                   is_called_before_main(thread, DEEPEST) ? initialising : NULL };
}
