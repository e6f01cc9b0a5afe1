/* Sending signals to the command's processes, and to no others. */
#pragma once

#include "inspector/watchdog/watchdog.h"

/* Sends the signal, and CONT after it so that a stopped process gets it too. */
void ending_send(pid_t pid, int signal);

/* Says which signal goes where, if the user asked for that. */
void ending_announce(const struct watchdog_options *options, int signal, const char *whom);

/* Kills the descendants of the calling subreaper, again and again until none is left. */
void ending_kill_tree(const struct pid_list *spared);
