#include "inspector/explain/explain.h"
#include "inspector/runtimes.h"

static const char signal_hint[] =
    "a signal handler may call only async-signal-safe functions, and must take no lock";

/* The first that fits wins. */
static const struct {
    const char *frames;
    struct situation situation;
} by_frames[] = {
    { "__tsan_on_report* __asan_on_error*",
      { "in the program's hook for sanitizer reports",
        "the report hook runs with the runtime's thread registry locked; it must not wait for the "
        "program's locks" } },
    { "__sanitizer::StopTheWorld*",
      { "stopping the other threads for a leak check",
        "the leak check waits for every thread to stop, and one that is in vfork or in state D "
        "cannot" } },
    { "*::ReadFromSymbolizer*",
      { "waiting for the sanitizer's external symbolizer",
        "the symbolizer does not answer; check it, or set symbolize=0 in the sanitizer's "
        "options" } },
    { "*::ReportFile::Write*",
      { "writing a sanitizer report",
        "nothing reads the report; drain stderr, or set log_path in the sanitizer's options" } },
    { "__tsan::ReportRace* __tsan::OutputReport* __asan::Report*",
      { "making a sanitizer report", NULL } },
    { "exit __run_exit_handlers",
      { "in exit()",
        "exit handlers and destructors of globals run while other threads may still hold "
        "locks, or wait for work that will not come" } },
    { "dlopen dlmopen _dl_open", { "in dlopen", NULL } },
    { "dlclose _dl_close", { "in dlclose", NULL } },
    { "_GLOBAL__sub_I_* _GLOBAL__I_* __static_initialization_and_destruction* "
      "__cxx_global_var_init*",
      { "in a static initialiser (_GLOBAL__sub_I_... is the compiler's function that constructs "
        "one "
        "source file's globals, before main)",
        NULL } },
    { "fork __libc_fork", { "in fork", NULL } },
};

/* A fault leaves the interrupted frame outside any call, and abort and raise are plain to see. */
static bool handles_crash(const struct thread *thread, size_t signal_frame)
{
    enum { RAISING_DEPTH = 6 };
    struct process *process = thread->process;

    return thread_has_frame(
               thread, signal_frame,
               "*crash* *Crash* *fault* *Fault* *fatal* *Fatal* *segv* *SEGV* *DeadlySignal*") ||
           chain_find(&process->chains, process->space, thread->chain, signal_frame,
                      signal_frame + RAISING_DEPTH, "abort") != NO_FRAME;
}

static bool was_left_by_fork(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;

    return thread->process->snapshot->forked_without_exec && resource &&
           resource->shown.holders.count && !resource->shown.holders.items[0].alive;
}

struct situation explain_situation(const struct thread *thread)
{
    enum { DEEPEST = 128 };
    const struct thread_snapshot *snapshot = thread->snapshot;

    if (snapshot->state == 'T')
        return (struct situation){ "stopped by job control",
                                   "it was stopped by a signal; SIGCONT lets it go on" };
    if (snapshot->state == 't')
        return (struct situation){ "stopped by a debugger or another tracer", NULL };
    if (!thread->chain->count)
        return (struct situation){ 0 };
    if (was_left_by_fork(thread))
        return (struct situation){ "forked and not yet exec'd",
                                   "fork copies locks but not the threads that hold them; exec at "
                                   "once, or use posix_spawn or pthread_atfork" };

    int signal_frame = chain_signal_frame(thread->chain);
    if (signal_frame != NO_FRAME)
        return (struct situation){ handles_crash(thread, signal_frame) ? "in a crash handler"
                                                                       : "in a signal handler",
                                   signal_hint };
    for (size_t i = 0; i < COUNT_OF(by_frames); i++)
        if (thread_has_frame(thread, DEEPEST, by_frames[i].frames))
            return by_frames[i].situation;
    return (struct situation){ 0 };
}
