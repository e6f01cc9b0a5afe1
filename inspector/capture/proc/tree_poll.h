/*
 * Which threads of a process tree move, and since when the others have been still. It reads only
 * counters and system calls from /proc, so the tree cannot tell that it is watched.
 */
#pragma once

#include "base/map.h"
#include "inspector/capture/proc/procfs.h"

/* A spell of running without once blocking. */
struct busy_spell {
    int64_t since;                                          /* 0 if the thread is in none */
    uint64_t blockings, io_calls, user_ticks, system_ticks; /* as they were at its start */
    bool like_yielding; /* much of it was spent in the kernel, with no reading or writing */
};

struct polled_thread {
    pid_t tid;
    struct task_counters counters;
    struct task_call call;
    int64_t first_seen;
    int64_t still_since;      /* the last poll that found it to have moved */
    uint64_t recent_run_time; /* between that poll and the one before */
    int64_t worked_at;        /* the last poll that found it to have done more than tick */
    int64_t unmoved_until;    /* the last poll that found it not to have moved */
    struct tick_reading last_blocked;
    struct busy_spell busy;
    bool stopped_by_us; /* set by the caller, so that the effect of a stop is no move */

    /* For the caller. `marks` is cleared when the thread moves. */
    unsigned marks, lasting_marks;
    int64_t probed_at, looked_at;
};

struct polled_process {
    pid_t pid;
    pid_t parent; /* when it was first seen */
    int64_t cpu_time;
    uint64_t code_size; /* of its executable mappings, which an exec or a dlopen changes */
    bool only_native;   /* for the caller; cleared when `code_size` changes */
    struct LIST_OF(struct polled_thread) threads;
};

/* A zeroed one is ready. Each poll replaces all that it points at. */
struct tree_poll {
    struct arena arena;
    struct LIST_OF(struct polled_process) processes; /* parents first */
    struct pid_list hidden; /* alive, but /proc does not show them, as under hidepid */
    struct map threads;
    int64_t time;           /* of the last poll */
    int64_t last_departure; /* the last poll that missed a thread; 0 if none has */
};

void tree_poll_deinit(struct tree_poll *poll);

/*
 * Whether this kernel counts a thread's turns on a CPU. gVisor does not, so that there every thread
 * would seem to be still. It takes a millisecond, or a few if the answer is no.
 */
bool tree_poll_counters_work(void);

/* Reads the descendants of `root`, which must be a subreaper. */
void tree_poll_update(struct tree_poll *poll, pid_t root);

/* Null if the thread is not in the tree. */
struct polled_thread *tree_poll_find(const struct tree_poll *poll, pid_t tid);
