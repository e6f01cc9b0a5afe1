/*
 * Whether a blocked thread has moved, that is, run code of its own. An inspection and the watchdog
 * both ask here. A ptrace stop makes a thread run too, but only to block again where it was.
 */
#pragma once

#include "inspector/capture/proc/procfs.h"

enum movement {
    MOVEMENT_NONE,
    MOVEMENT_RETURNING, /* it may be on its way back from our stop: ask again */
    MOVEMENT_MOVED,
    MOVEMENT_GONE,
};

/*
 * Reads the thread, which had `counters` when it was blocked in `call`, and which we have stopped
 * at most `stops` times since. Unless it is gone, `now_ret` gets its present counters. After
 * MOVEMENT_NONE, those are the ones to compare with next time.
 */
enum movement read_movement(int tasks, pid_t tid, const struct task_counters *counters,
                            const struct task_call *call, unsigned stops,
                            struct task_counters *now_ret);

/* The rule that read_movement() applies after a stop. `used` is the rise in the counters. */
enum movement movement_after_stops(const struct task_call *before, const struct task_call *now,
                                   struct task_counters used, unsigned stops);

enum cpu_use {
    CPU_USE_UNKNOWN, /* too few ticks to tell */
    CPU_USE_COMPUTING,
    CPU_USE_CALLING, /* as much in the kernel as a loop on sched_yield is */
};

/* How a running thread spends its time, from the clock ticks that it gained over some period. */
enum cpu_use classify_cpu_use(uint64_t user_ticks, uint64_t system_ticks);
