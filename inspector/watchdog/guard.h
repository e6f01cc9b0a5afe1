/* The guard is the process that the user started. Only its own files include this. */
#pragma once

#include "inspector/watchdog/ending.h"
#include "inspector/watchdog/shared_state.h"

struct guard {
    const struct watchdog_options *options;
    struct shared_state *shared;
    struct arena arena;
    sigset_t signals;                   /* that we block, and take with await_signal() */
    bool sees_tree;                     /* see process_tree_is_visible() */
    struct pid_list inherited_children; /* of ours, which are not the command's */

    pid_t watcher; /* 0 once it is gone */
    pid_t group;   /* the one that the command started in */
    unsigned heartbeat, silent_ticks;

    int64_t limit_at, report_by, kill_at, tick_at;
    enum { RUNNING, REPORTING, ENDING } phase;
    struct delegation delegation;
    bool timed_out;
    bool killed; /* we have sent KILL */
    bool exited; /* the command has, with `status` */
    int status;
};

/* guard.c: the deadlines, and the watcher's life. */

/* Starts the watcher, and returns when the job is over. False if the command was never started. */
bool guard_supervise(struct guard *guard);
/* Asks the watcher for a report, after which the tree is ended. A second call does nothing. */
void guard_begin_ending(struct guard *guard, enum incident_cause cause);
/* Appends the command's descendants, parents first; or none, with --foreground. */
void guard_list_tree(const struct guard *guard, struct arena *arena, struct pid_list *ret);

/* guard_signals.c: the signals that are sent to us. */

/* Blocks them, and saves the former state for the command. */
void guard_take_signals(struct guard *guard);
/* Passes one on, or begins an ending for it. */
void guard_handle_signal(struct guard *guard, const siginfo_t *info);
