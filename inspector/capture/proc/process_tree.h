/* The processes below one process, for those who must signal them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"

/* False if /proc is absent or belongs to another PID namespace, so that its ids are not ours. */
bool process_tree_is_visible(void);

/* Appends the descendants of `root` that still run, parents first. Skips the trees of `spared`. */
void process_tree_list(struct arena *arena, pid_t root, const struct pid_list *spared,
                       struct pid_list *ret);

/* Whether the process is timeout(1) or another hangtrace, going by the name that it runs under. */
bool process_keeps_time_limit(pid_t pid);

/* When the process started, which tells it from a later one with its pid; 0 once it has exited. */
uint64_t process_birth(pid_t pid);
