/* When a thread last ran, from the scheduler's own record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/map.h"
#include "inspector/capture/proc/procfs.h"

/* Each CPU's scheduler clock, as an offset from ours. A zeroed one is ready; deinit its arena. */
struct cpu_clocks {
    struct arena arena;
    struct map offsets;
};

/* The time on clock_now()'s scale. False if the kernel does not say. A stop resets it. */
bool read_last_run(struct cpu_clocks *clocks, int tasks, pid_t tid, const struct task_stat *stat,
                   int64_t *ret);
