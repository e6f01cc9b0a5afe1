#include "inspector/capture/proc/movement.h"

#include <string.h>

#include "base/clock.h"

/* A stop takes a turn on a CPU to stop and another to block again. A preemption adds one. */
enum { TURNS_OF_A_STOP = 2, MOST_PREEMPTIONS = 6 };
/* Those take microseconds, but a virtual machine may add a pause of its own to a thread's time. */
static const uint64_t most_run_time_of_a_stop = 20 * MILLISECOND;

static bool is_same_place(const struct task_call *a, const struct task_call *b)
{
    /* A thread in a job-control stop may lose its call's number and arguments. */
    return a->sp == b->sp && a->pc == b->pc &&
           (a->number < 0 || b->number < 0 || memcmp(a->args, b->args, sizeof a->args) == 0);
}

enum movement movement_after_stops(const struct task_call *before, const struct task_call *now,
                                   struct task_counters used, unsigned stops)
{
    if (used.turns > stops * TURNS_OF_A_STOP + MOST_PREEMPTIONS)
        return MOVEMENT_MOVED;
    if (now->running)
        return used.run_time > most_run_time_of_a_stop ? MOVEMENT_MOVED : MOVEMENT_RETURNING;
    return is_same_place(before, now) ? MOVEMENT_NONE : MOVEMENT_MOVED;
}

enum movement read_movement(int tasks, pid_t tid, const struct task_counters *counters,
                            const struct task_call *call, unsigned stops,
                            struct task_counters *now_ret)
{
    struct task_call now;
    /*
     * The call comes first, so that the counters include the turn in which the thread blocked. If
     * we may not read it, ptrace was refused too, and there has been no stop.
     */
    bool stopped = stops && procfs_read_call(tasks, tid, &now);

    if (!procfs_read_counters(tasks, tid, now_ret))
        return MOVEMENT_GONE;
    if (!stopped)
        return counters_equal(counters, now_ret) ? MOVEMENT_NONE : MOVEMENT_MOVED;

    struct task_counters used = { .run_time = now_ret->run_time - counters->run_time,
                                  .turns = now_ret->turns - counters->turns };
    return movement_after_stops(call, &now, used, stops);
}

/*
 * A bare loop on sched_yield is in the kernel for two thirds of its time (measured on x86_64), and
 * one that computes, for none. The line is drawn at a fifth, to allow for a loop that pauses
 * between its calls. So it takes five ticks to tell.
 */
enum cpu_use classify_cpu_use(uint64_t user_ticks, uint64_t system_ticks)
{
    enum { PARTS = 5 };
    uint64_t all = user_ticks + system_ticks;

    if (all < PARTS)
        return CPU_USE_UNKNOWN;
    return PARTS * system_ticks >= all ? CPU_USE_CALLING : CPU_USE_COMPUTING;
}
