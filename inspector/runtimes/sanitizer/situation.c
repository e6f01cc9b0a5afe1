/* Where a thread can be stuck in the making of a report. */
#include "inspector/runtimes/sanitizer/private.h"

/* A function of the runtime. If it has no name, it is known by a message that only it has. */
struct landmark {
    const char *frames, *texts;
};

#define STOP_THE_WORLD "__sanitizer::StopTheWorld*", "Failed*spawning*a*tracer*thread*"

static const struct landmark stop_the_world = { STOP_THE_WORLD };
/* Printf's core, which puts the process's id in front of a line, and calls ReportFile::Write. */
static const struct landmark printing = { "*::ReportFile::Write*", "==%d==" };

/* The first that fits wins. */
static const struct {
    struct landmark landmark;
    struct situation situation;
} by_landmark[] = {
    { { .frames = "__tsan_on_report* __asan_on_error*" },
      { "in the program's hook for sanitizer reports",
        "the report hook runs with the runtime's thread registry locked; it must not wait for the "
        "program's locks",
        true } },
    { { STOP_THE_WORLD },
      { "stopping the other threads for a leak check",
        "the leak check waits for every thread to stop, and one that is in vfork or in state D "
        "cannot",
        true } },
    { { "*::ReadFromSymbolizer*", "*Can't*read*from*symbolizer*" },
      { "waiting for the sanitizer's external symbolizer",
        "the symbolizer does not answer; check it, or set symbolize=0 in the sanitizer's options",
        true } },
    { { "__tsan::ReportRace* __tsan::OutputReport* __asan::Report*",
        "*tsan_rtl_report.c* *asan_report.c*" },
      { .text = "making a sanitizer report" } },
};

static bool is_within(const struct thread *thread, size_t depth, const struct landmark *landmark)
{
    if (thread_has_frame(thread, depth, landmark->frames))
        return true;
    for (size_t i = 0; landmark->texts && i < depth && i < thread->stack->count; i++)
        if (nameless_frame_mentions(thread, i, landmark->texts))
            return true;
    return false;
}

bool is_stopping_the_world(const struct thread *thread)
{
    return is_within(thread, DEPTH_ONE_HELPER, &stop_the_world);
}

struct situation sanitizer_situation(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;

    if (resource && resource->kind == WAIT_SANITIZER && is_stopping_the_world(thread))
        return (struct situation){ "in a leak check whose tracer has died",
                                   "the tracer was killed, as by a seccomp filter that forbids "
                                   "ptrace; allow ptrace, or set detect_leaks=0 in the sanitizer's "
                                   "options",
                                   true };
    if (resource && wait_kind_is_lock(resource->kind) && is_within(thread, WAIT_DEPTH, &printing))
        return (struct situation){ "about to write a sanitizer report",
                                   "the report file is locked by a write that has not returned, or "
                                   "that failed; check where log_path or stderr leads",
                                   true };
    if (is_within(thread, WAIT_DEPTH, &printing))
        return (struct situation){
            "writing a sanitizer report",
            "nothing reads the report; drain stderr, or set log_path in the sanitizer's options",
            true
        };
    for (size_t i = 0; i < COUNT_OF(by_landmark); i++)
        if (is_within(thread, SITUATION_DEPTH, &by_landmark[i].landmark))
            return by_landmark[i].situation;
    return (struct situation){ 0 };
}
