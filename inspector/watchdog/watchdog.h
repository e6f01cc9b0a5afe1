/*
 * Runs a command as timeout(1) does, and ends it early, with a report, when it hangs.
 *
 *     guard      keeps the time limit, passes signals on, and collects the command's status
 *      watcher   polls the tree, inspects it, and ends the processes of a finding
 *       command
 *
 * Yama lets only an ancestor inspect, so the watcher is the command's parent. It never reaps the
 * command, so the guard inherits it however the watcher ends. The guard reads no target's memory or
 * files: a crash or a block in an inspection cannot take the time limit with it.
 */
#pragma once

#include "inspector/driver/inspect.h"

/* timeout(1)'s. */
enum {
    STATUS_HUNG = 124,
    STATUS_OWN_FAILURE = 125,
    STATUS_CANNOT_RUN = 126,
    STATUS_NOT_FOUND = 127
};

enum incident_cause {
    INCIDENT_FINDING, /* only its processes are ended */
    INCIDENT_IDLE,
    INCIDENT_TIMEOUT,
    INCIDENT_TERMINATED, /* we were sent TERM */
};

enum tree_activity {
    TREE_STUCK,
    TREE_WORKING, /* there is no hang, and a thread has worked of late */
    TREE_UNKNOWN, /* the host does not show whether its threads run */
};

/* Why processes are about to be ended. */
struct incident {
    enum incident_cause cause;
    const struct report *report; /* null if the inspection failed */
    const char *failure;         /* why it did */
    struct pid_list victims;     /* of a finding */
    int64_t elapsed;             /* since the command started */
    int64_t still_for;           /* how long the finding, or else the whole tree, has not moved */
    enum tree_activity activity;
    bool timers_ran;     /* threads of the tree have ticked during `still_for` */
    pid_t latest_thread; /* the busiest of those that worked last; or 0 */
};

struct run_outcome {
    int exit_status;
    int signal; /* if not 0, the one that killed the command, and that we should die of too */
    bool hung;  /* something was ended for a finding, for idleness or at the time limit */
    int64_t elapsed;
};

/* Times are nanoseconds, and 0 turns a limit off. */
struct watchdog_options {
    char *const *command;
    int64_t timeout, stall, spin, idle;
    int64_t confirm;
    bool early;
    int64_t report_budget; /* for inspecting and reporting, before signals are sent regardless */

    int signal;
    int64_t kill_after;
    bool kill_after_given; /* then a KILL shows in the status, as in timeout(1) */
    bool preserve_status, foreground, verbose;

    struct inspect_options inspect; /* the watchdog decides targets, stops and watching itself */

    /* Each runs in a process of its own, which is killed when the budget is spent. */
    void (*report)(void *context, const struct incident *incident);
    void (*finish)(void *context, const struct run_outcome *outcome); /* may be null */
    void *context;
};

/* Takes over the signals and children of the calling process, which should exit afterwards. */
struct run_outcome watchdog_run(const struct watchdog_options *options);

/* Ends the calling process in the way that the outcome says. */
_Noreturn void watchdog_exit(const struct run_outcome *outcome);
