/* Sending signals to the command's processes, and to no others. */
#pragma once

#include "inspector/watchdog/watchdog.h"

/* Sends the signal, and CONT after it so that a stopped process gets it too. */
void ending_send(pid_t pid, int signal);

/* A process whose signal is left to an inner timeout(1) or hangtrace above it, its keeper. */
struct delegated {
    pid_t pid, keeper;
    uint64_t birth, keeper_birth;
};

/* A zeroed one is empty. */
struct delegation {
    int signal;
    struct LIST_OF(struct delegated) processes;
};

/*
 * Sends the signal to `tree`, which lists parents first. An inner time limit has its own signal for
 * its command, and a report to make before that, so the processes below one go to `ret` instead.
 */
void ending_send_to_tree(const struct pid_list *tree, int signal, struct arena *arena,
                         struct delegation *ret);

/* Sends the signal to those whose keeper has exited without them, and takes them off the list. */
void ending_send_to_left_over(struct delegation *delegation);

/* Says which signal goes where, if the user asked for that. */
void ending_announce(const struct watchdog_options *options, int signal, const char *whom);

/* Kills the descendants of the calling subreaper, again and again until none is left. */
void ending_kill_tree(const struct pid_list *spared);
