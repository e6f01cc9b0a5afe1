/* The page of memory that the guard and the watcher share. Each wakes the other with SIGCHLD. */
#pragma once

#include <signal.h>
#include <stdatomic.h>

#include "inspector/watchdog/watchdog.h"

struct shared_state {
    /* Set by the guard before the watcher starts. */
    pid_t guard;
    int64_t start;
    bool own_group; /* the watcher leads a process group, which the command joins */
    sigset_t first_mask;
    struct sigaction first_child_action;

    /* Guard to watcher. */
    _Atomic enum incident_cause request; /* for a report; INCIDENT_FINDING means none */

    /* Watcher to guard. */
    _Atomic pid_t command;
    atomic_uint heartbeat;
    atomic_bool ended_early;  /* it has ended the processes of a finding */
    atomic_bool made_orphans; /* that left orphans, so the tree must end with the command */
    atomic_bool reporting;
    atomic_bool reported; /* the final report is done: the guard may end the tree */
    atomic_bool idle;     /* --idle is reached, and the watcher reports unasked */
};

static inline void shared_state_notify(pid_t pid)
{
    kill(pid, SIGCHLD);
}

/* The watcher process's main function. Call it with every fatal signal blocked. */
_Noreturn void watcher_main(const struct watchdog_options *options, struct shared_state *shared);
