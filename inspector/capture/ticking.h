/*
 * Whether a thread that has run has only ticked: woken from a wait with a timeout, done next to
 * nothing, and gone back to the same wait. An inspection and the watchdog both ask here.
 *
 * A tick may still release a lock or signal a condition, and the kernel does not count what it
 * sends or receives on a socket. So ticking is never part of a proof.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What a thread has done in its life, by the kernel's counters. */
struct effort {
    bool known;
    uint64_t run_time, turns; /* as in struct task_counters */
    uint64_t bytes;           /* that it has read or written */
    uint64_t reads;           /* calls, whether or not they gave anything */
    uint64_t faults;          /* on pages: its own, and those of the children that were reaped */
};

/* A thread at one moment. */
struct tick_reading {
    int64_t time;
    struct effort effort;
    bool running;
    bool timed; /* it is blocked in a call that has a timeout */
    uint64_t pc, sp;
};

enum wake {
    WAKE_WORK,
    WAKE_TICK,
    WAKE_UNFINISHED, /* it has done no more than a tick so far, but has not blocked again */
};

/*
 * Judges what a thread has done since `*last_blocked`, and brings that up to date. A zeroed one
 * gives WAKE_WORK. `unmoved_until` is the latest time at which it is known not to have run since.
 */
enum wake judge_wake(struct tick_reading *last_blocked, int64_t unmoved_until,
                     const struct tick_reading *now);
