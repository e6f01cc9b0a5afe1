/* What the guard and the watcher share: one page of memory, and SIGCHLD as a doorbell. */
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
    _Atomic enum incident_cause request; /* INCIDENT_FINDING stands for none */

    /* Watcher to guard. */
    _Atomic pid_t command;
    atomic_uint heartbeat;
    atomic_bool ended_early;  /* the processes of a finding */
    atomic_bool made_orphans; /* by that, so the tree must not outlive the command */
    atomic_bool reporting;
    atomic_bool reported; /* on the whole tree, which is now the guard's to end */
    atomic_bool idle;     /* that report was the watcher's own idea */
};

static inline void shared_state_notify(pid_t pid)
{
    kill(pid, SIGCHLD);
}

/* The life of the watcher process. Every signal that could end it must be blocked. */
_Noreturn void watcher_main(const struct watchdog_options *options, struct shared_state *shared);
