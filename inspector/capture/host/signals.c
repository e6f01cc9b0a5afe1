/* The signals that a live process catches, and the timers that may send it one. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/procfs.h"

/* Each timer has the lines "ID:", "signal:", "notify:" and "ClockID:", in that order. */
static bool has_signalling_timer(const char *timers)
{
    /* glibc sends this to a helper thread for SIGEV_THREAD, and that thread is in the scene. */
    enum { SIGNAL_OF_HELPER = 32 };

    for (const char *at = timers; at && (at = procfs_field(at, "signal"));) {
        const char *notify = procfs_field(at, "notify"), *clock = procfs_field(at, "ClockID");
        long id = clock ? strtol(clock, NULL, 10) : CLOCK_REALTIME;
        /* A profiler's clock counts CPU time, which a blocked process does not use. */
        bool counts_cpu = id < 0 || id == CLOCK_PROCESS_CPUTIME_ID || id == CLOCK_THREAD_CPUTIME_ID;
        if (!counts_cpu && !string_starts_with(notify, "none") &&
            strtol(at, NULL, 10) != SIGNAL_OF_HELPER)
            return true;
    }
    return false;
}

const struct signal_facts *live_signals(struct host *host, const struct process_snapshot *process)
{
    struct live_host *live = (struct live_host *)host;
    struct signal_facts *facts = map_get(&live->signals, process->pid);

    if (facts)
        return facts;
    facts = arena_new(&live->arena, struct signal_facts);
    map_put(&live->arena, &live->signals, process->pid, facts);

    const char *status =
        procfs_read_all(&live->arena, NULL, "/proc/%d/status", process->living_tid);
    const char *caught = status ? procfs_field(status, "SigCgt") : NULL;
    /* If we cannot tell, it may catch any. */
    facts->caught = caught ? strtoull(caught, NULL, 16) : UINT64_MAX;
    facts->has_timer =
        has_signalling_timer(procfs_read_all(&live->arena, NULL, "/proc/%d/timers", process->pid));
    return facts;
}
