/* The state that the parts of live capture share. Only the files of this folder include it. */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/capture/live/live_memory.h"
#include "inspector/capture/live/user_mode.h"
#include "inspector/capture/proc/last_run.h"
#include "inspector/capture/proc/procfs.h"

/* How a look will read a thread. Those that stop do so in this order, and go in the reverse. */
enum plan {
    STOP_AS_SLEEPER,
    STOP_AS_TIMED,
    STOP_AS_RUNNER,
    READ_IN_PLACE,
    READ_AS_RUNNER, /* see runners.h */
    PLAN_AGAIN,     /* it has blocked or woken since its plan was made */
    READ_NO_MORE,
};

struct live_thread {
    struct thread_snapshot snapshot; /* first, so that one pointer serves as both */
    struct task_counters counters;   /* they stay the same while the snapshot holds */
    struct task_call seen;           /* the latest reading of its `syscall` file */
    char sleeps_in[32];              /* its `wchan`, unless that file shows a futex call */
    enum plan plan;
    bool may_stop;   /* as far as the request goes */
    bool spared;     /* it is stopped only in a thorough look */
    bool rerun;      /* after a stop, its call must start again rather than resume */
    bool settling;   /* our stop has moved its counters, and they are not yet read again */
    bool moved;      /* the snapshot is known to be out of date */
    uint64_t faults; /* as in struct effort */
    uint8_t *buffer; /* in `stacks_arena` */
    size_t buffer_size;
    struct usage_history usage; /* kept only where perf is refused */

    /* What a stop gave. */
    bool was_stopped;
    int refusal;       /* an errno value, if ptrace would not attach */
    bool changed_call; /* before it could be stopped, so it was not */
    bool left_interrupted;
    struct register_set register_set;
    uint64_t thread_pointer, signature_mask;
};

struct live_thread_list LIST_OF(struct live_thread *);

struct live_process {
    struct process_snapshot snapshot; /* first, as above */
    struct host *host;
    struct cpu_clocks *clocks;
    struct arena arena, threads_arena, mappings_arena;
    struct arena stacks_arena; /* lasts for one look */
    int tasks; /* its /proc/PID/task, which never passes to a process with the same pid */
    bool refusal_noted;
    bool frozen;             /* its cgroup is */
    bool calls_hidden;       /* the kernel has no `syscall` files, as under gVisor */
    uint64_t signature_mask; /* learnt from any thread that stops */
    uint64_t mappings_digest;
    struct live_memory memory;
    struct target_files *files;
};

static inline struct live_process *live_process_of(const struct process_snapshot *snapshot)
{
    return (struct live_process *)snapshot;
}

static inline struct live_thread *live_thread_of(const struct thread_snapshot *snapshot)
{
    return (struct live_thread *)snapshot;
}
