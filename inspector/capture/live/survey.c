/* Which threads there are, and which of them have run since they were read. */
#include "inspector/capture/live/live_threads.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/capture/proc/movement.h"

/* A thread that we stopped needs a CPU to block again. If it gets none, it counts as moved. */
static const int64_t settling_limit = 300 * MILLISECOND;

/* If we have stopped the thread, this waits for it to block again. */
static bool has_stayed(const struct live_process *process, struct live_thread *thread)
{
    for (int64_t start = 0;; clock_sleep(100 * MICROSECOND)) {
        struct task_counters now;
        enum movement movement =
            read_movement(process->tasks, thread->snapshot.tid, &thread->counters, &thread->seen,
                          thread->settling ? 1 : 0, &now);
        if (movement == MOVEMENT_NONE)
            thread->counters = now;
        if (movement != MOVEMENT_RETURNING)
            return movement == MOVEMENT_NONE;
        start = start ? start : clock_now();
        if (clock_now() - start > settling_limit)
            return false;
    }
}

bool thread_has_moved(struct live_process *process, struct live_thread *thread)
{
    /* Where the kernel counts no turns, nothing shows that a thread has not run. */
    if (thread->moved || thread->snapshot.running || !thread->counters.turns)
        return true;
    thread->moved = !has_stayed(process, thread);
    thread->settling = false;
    return thread->moved;
}

/* For a thread that sleeps. It is read again, as a new one may have had its first turn just now. */
static bool counts_no_turns(const struct live_process *process, const struct live_thread *thread)
{
    struct task_counters now;

    return !thread->counters.turns &&
           procfs_read_counters(process->tasks, thread->snapshot.tid, &now) && !now.turns;
}

/* False if the thread is gone. */
static bool read_state(struct live_process *process, struct live_thread *thread)
{
    struct thread_snapshot *snapshot = &thread->snapshot;
    struct task_status status;
    struct task_stat stat;

    if (!procfs_read_counters(process->tasks, snapshot->tid, &thread->counters) ||
        !procfs_read_stat(process->tasks, snapshot->tid, &stat))
        return false;
    if (!snapshot->inner_tid)
        snapshot->inner_tid =
            process->snapshot.in_other_namespace && procfs_read_status(snapshot->tid, &status)
                ? status.inner_tid
                : snapshot->tid;
    *snapshot = (struct thread_snapshot){
        .tid = snapshot->tid,
        .inner_tid = snapshot->inner_tid,
        .state = stat.state,
        .running = stat.state == 'R',
        .exiting = stat.exiting || stat.state == 'Z' || stat.state == 'X',
        .reading = snapshot->reading + 1,
        .run_time = thread->counters.run_time,
        .user_ticks = stat.user_ticks,
        .system_ticks = stat.system_ticks,
    };
    if (stat.state == 'S' && process->snapshot.arch && counts_no_turns(process, thread))
        process_snapshot_note(&process->snapshot,
                              "a hang would go unseen: this kernel does not count context "
                              "switches, as under gVisor, so no thread is known to be still");
    if (snapshot->running && procfs_read_status(snapshot->tid, &status))
        snapshot->sleeps = status.sleeps;
    memcpy(snapshot->name, stat.name, sizeof snapshot->name - 1);
    snapshot->idle_known =
        !snapshot->running &&
        read_last_run(process->clocks, process->tasks, snapshot->tid, &stat, &snapshot->idle_since);
    thread->moved = thread->settling = thread->was_stopped = thread->left_interrupted = false;
    thread->spared = false;
    thread->refusal = 0;
    thread->faults = stat.faults;
    process->snapshot.parent = stat.parent;
    if (snapshot->tid == process->snapshot.pid)
        process->snapshot.forked_without_exec =
            stat.forked_without_exec && !may_share_memory(snapshot->tid, stat.parent);
    return true;
}

/* The known thread with that id, or a new one. Frees the known ones before it, which have ended. */
static struct live_thread *take_thread(struct live_process *process, size_t *next, pid_t tid)
{
    struct thread_snapshot **known = process->snapshot.threads.items;
    size_t count = process->snapshot.threads.count;

    while (*next < count && known[*next]->tid < tid)
        free(live_thread_of(known[(*next)++]));
    if (*next < count && known[*next]->tid == tid)
        return live_thread_of(known[(*next)++]);

    struct live_thread *thread = alloc_zeroed(1, sizeof *thread);
    thread->snapshot.tid = tid;
    thread->moved = true;
    return thread;
}

bool survey_threads(struct live_process *process, struct arena *arena, struct live_thread_list *ret)
{
    __typeof__(process->snapshot.threads) present = { 0 };
    struct arena present_arena = { 0 };
    struct pid_list tids = { 0 };
    size_t next = 0;

    arena_deinit(&process->stacks_arena);
    procfs_list(arena, &tids, "/proc/self/fd/%d", process->tasks);
    list_each(tid, &tids) {
        struct live_thread *thread = take_thread(process, &next, *tid);
        if (thread_has_moved(process, thread)) {
            if (!read_state(process, thread)) {
                free(thread);
                continue;
            }
            list_add(arena, ret, thread);
        }
        /* The stack of a thread that has not moved can be read where it is. */
        thread->snapshot.stack.size = thread->buffer_size = 0;
        list_add(&present_arena, &present, &thread->snapshot);
    }
    while (next < process->snapshot.threads.count)
        free(live_thread_of(process->snapshot.threads.items[next++]));
    arena_deinit(&process->threads_arena);
    process->threads_arena = present_arena;
    process->snapshot.threads = present;
    return present.count > 0;
}
