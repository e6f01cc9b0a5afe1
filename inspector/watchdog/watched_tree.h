/* The command's tree as the watcher knows it, and the inspections (looks) that it makes of it. */
#pragma once

#include "inspector/capture/proc/tree_poll.h"
#include "inspector/watchdog/watchdog.h"

/* For polled_thread.marks. */
enum {
    MARK_LOOKED_AT = 1, /* a look has been made since it last moved */
    MARK_HARMLESS = 2,  /* its wait has no holder that could complete a cycle */
};
/* For polled_thread.lasting_marks. */
enum {
    MARK_IDENTIFIED = 1,    /* a look has seen its stack */
    MARK_HELPER = 2,        /* a runtime's own thread, which ticks in a hung process too */
    MARK_STUCK_IN_LOOP = 4, /* it is part of a finding, and runs only to try its lock again */
    MARK_REPORTED = 8,      /* a look has seen it, with or without its stack */
};

struct watched_tree {
    const struct watchdog_options *options;
    struct tree_poll poll;
    bool sees_moves; /* see tree_poll_counters_work() */
    bool (*progress)(void *context, const char *activity, size_t done, size_t total);
    void *progress_context;

    /* CPU time that looks have used beyond their share, as of `debt_time`. */
    int64_t debt, debt_time;
    int64_t credited_at; /* the last poll at which sockets were asked; see unseen_work.h */
};

/* As in struct inspect_options, where `duration` is called `watch`. */
struct look {
    const struct pid_list *targets;
    enum stop_policy stop;
    const struct pid_list *stop_only;
    int64_t duration;
};

/*
 * Inspects, marks the polled threads and processes with what that showed, and polls again. The
 * stops that it makes do not count as moves.
 */
struct error *watched_tree_look(struct watched_tree *tree, const struct look *look,
                                struct report *ret) MUST_CHECK;

/* Whether the thread wakes or spins as part of its wait. `known` is null outside the tree. */
bool waits_in_a_loop(const struct report_thread *thread, const struct polled_thread *known);

/* Whether looks have left room in their share of a core. Urgent ones may overdraw it. */
bool can_afford_look(const struct watched_tree *tree, bool urgent);

/* How long the thread has not moved, as of the last poll. */
static inline int64_t time_still(const struct watched_tree *tree,
                                 const struct polled_thread *thread)
{
    return tree->poll.time - thread->still_since;
}

/* The CPU time that the calling process has used, in nanoseconds. */
int64_t own_cpu_time(void);
