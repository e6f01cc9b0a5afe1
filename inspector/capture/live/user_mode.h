/*
 * Where perf is refused, only a stop shows where a running thread is, and a stop cuts short a long
 * system call. This judges from the counters in /proc whether the thread is in no such call.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct thread_usage {
    uint64_t user_ticks, system_ticks;
    uint64_t transfers; /* finished calls of the read and write families */
    uint64_t bytes;     /* that those moved */
    uint64_t sleeps;    /* voluntary context switches */
    uint64_t run_time, turns;
};

/* What a thread has done since it last blocked, read or wrote. A zeroed one knows nothing. */
struct usage_history {
    bool begun;
    struct thread_usage start, latest;
    uint64_t user_ticks_in_a_row;   /* since its latest system tick */
    uint64_t system_ticks_in_a_row; /* since its latest user tick */
    uint64_t returns;               /* user ticks that came straight after a system tick */
};

enum stop_advice {
    ADVICE_STOP,
    ADVICE_WAIT,  /* it has not yet run for long enough to tell */
    ADVICE_LEAVE, /* it makes system calls that a stop could cut short */
};

/* False if the thread is gone, or the kernel does not count all of it. */
bool read_thread_usage(int tasks, pid_t tid, struct thread_usage *ret);

/*
 * Adds a reading to the history, and says whether to stop the thread now. With `can_rerun_calls`,
 * which says that a getrandom call can be repaired, a loop on sched_yield may be stopped too.
 */
enum stop_advice advise_on_stop(struct usage_history *history, const struct thread_usage *now,
                                bool can_rerun_calls);

/* Our own stop counts as one sleep, which says nothing of the thread. */
static inline void usage_history_add_stop(struct usage_history *history)
{
    history->start.sleeps++;
}
