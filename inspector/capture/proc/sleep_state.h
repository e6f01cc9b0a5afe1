/* What a sleeping thread's state letter does not tell. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether a thread whose wchan is `function` waits for a FUSE daemon's answer. */
bool sleeps_for_fuse(const char *function);

/* Whether the process is in a frozen cgroup. False where we cannot see its cgroup. */
bool cgroup_is_frozen(pid_t pid);
