/* The command's tree as the watcher knows it, and the means of looking closer. */
#pragma once

#include "inspector/capture/proc/tree_poll.h"
#include "inspector/watchdog/watchdog.h"

/* For pulse_thread.marks. */
enum {
    MARK_LOOKED_AT = 1, /* it has been taken into account since it stood still */
    MARK_HARMLESS = 2,  /* its wait has no holder that could complete a cycle */
};
/* For pulse_thread.lasting_marks. */
enum {
    MARK_IDENTIFIED = 1,    /* a look has seen its stack */
    MARK_HELPER = 2,        /* a runtime's own thread, which ticks in a hung process too */
    MARK_STUCK_IN_LOOP = 4, /* it is part of a finding, and runs only to try its lock again */
    MARK_REPORTED = 8,      /* a look has seen it, with or without its stack */
};

struct watch {
    const struct watchdog_options *options;
    struct pulse pulse;
    bool sees_moves; /* see pulse_counters_work() */
    bool (*progress)(void *context, const char *activity, size_t done, size_t total);
    void *progress_context;

    /* CPU time that looks have used beyond their share, as of `debt_time`. */
    int64_t debt, debt_time;
};

struct look {
    const struct pid_list *targets;
    enum stop_policy stop;
    const struct pid_list *stop_only;
    int64_t watch;
};

/*
 * Inspects, marks the pulse with what that showed of threads and runtimes, and polls again. The
 * stops that it makes do not count as moves.
 */
struct error *watch_look(struct watch *watch, const struct look *look, struct report *ret)
    MUST_CHECK;

/* Whether the thread wakes or spins as part of its wait. `known` is null if it is not ours. */
bool waits_in_a_loop(const struct report_thread *thread, const struct pulse_thread *known);

/* Whether looks have left room in their share of a core. Urgent ones may overdraw it. */
bool watch_can_afford(const struct watch *watch, bool urgent);

static inline int64_t watch_stood(const struct watch *watch, const struct pulse_thread *thread)
{
    return watch->pulse.time - thread->still_since;
}

int64_t own_cpu_time(void);
