/* Choosing processes by something other than their ids. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/list.h"

/* A process must fit everything that is set. With nothing set, all do. */
struct process_selection {
    const char *name;   /* an extended regular expression, found in its name or its argv[0]'s */
    const char *cgroup; /* it is in or below this one: /system.slice, /sys/fs/cgroup/system.slice */
};

/*
 * Appends the processes that fit, by rising id, and fails with ESRCH if none does. It never picks
 * kernel threads, zombies, ourselves or our ancestors.
 */
struct error *select_processes(struct arena *arena, const struct process_selection *selection,
                               struct pid_list *ret) MUST_CHECK;

/* Whether `ancestor` is `pid`, its parent, its parent's parent, and so on. */
bool process_descends_from(pid_t pid, pid_t ancestor);

/* Whether `memberships`, the text of /proc/PID/cgroup, puts a process in or below `cgroup`. */
bool cgroup_contains(const char *cgroup, const char *memberships);
