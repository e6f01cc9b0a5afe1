/* Where a thread can be stuck in the making of a report. */
#include "inspector/runtimes/sanitizer/private.h"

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
};

struct situation sanitizer_situation(const struct thread *thread)
{
    if (thread->wait.resource && wait_kind_is_lock(thread->wait.resource->kind) &&
        thread_has_frame(thread, SITUATION_DEPTH, "*::ReportFile::Write*"))
        return (struct situation){ "about to write a sanitizer report",
                                   "the report file is locked by a write that has not returned, or "
                                   "that failed; check where log_path or stderr leads",
                                   true };
    for (size_t i = 0; i < COUNT_OF(by_frames); i++)
        if (thread_has_frame(thread, SITUATION_DEPTH, by_frames[i].frames))
            return by_frames[i].situation;
    return (struct situation){ 0 };
}
