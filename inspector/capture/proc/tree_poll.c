#include "inspector/capture/proc/tree_poll.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/capture/cpus.h"
#include "inspector/capture/proc/movement.h"
#include "inspector/capture/snapshot.h"

/* An inspection may stop a thread in its first look, in a thorough one, and to check a finding. */
enum { MOST_STOPS_BETWEEN_POLLS = 3 };

struct poll_pass {
    const struct tree_poll *before;
    struct tree_poll now;
    struct pid_list queue;
    bool lists_children; /* the kernel has a `children` file for each thread */
    size_t survivors;
};

void tree_poll_deinit(struct tree_poll *poll)
{
    arena_deinit(&poll->arena);
}

struct polled_thread *tree_poll_find(const struct tree_poll *poll, pid_t tid)
{
    return map_get(&poll->threads, tid);
}

bool tree_poll_counters_work(void)
{
    enum { TRIES = 5 }; /* a sleep can be over before the thread has left its CPU */
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(getpid());
    struct task_counters before, after;

    if (!procfs_read_counters(tasks, getpid(), &before))
        return false;
    for (int i = 0; i < TRIES; i++) {
        clock_sleep(MILLISECOND);
        if (procfs_read_counters(tasks, getpid(), &after) && after.turns != before.turns)
            return true;
    }
    return false;
}

static uint64_t number_in(const char *text, const char *name)
{
    const char *value = procfs_field(text, name);

    return value ? strtoull(value, NULL, 10) : 0;
}

static void follow_busy_spell(int tasks, struct polled_thread *thread, int64_t now)
{
    struct busy_spell *spell = &thread->busy, fresh = { .since = now };
    struct task_stat stat = { 0 };
    char text[8192];

    procfs_read(tasks, text, sizeof text, "%d/status", thread->tid);
    fresh.blockings = number_in(text, "voluntary_ctxt_switches");
    procfs_read(tasks, text, sizeof text, "%d/io", thread->tid);
    fresh.io_calls = number_in(text, "syscr") + number_in(text, "syscw");
    procfs_read_stat(tasks, thread->tid, &stat);
    fresh.user_ticks = stat.user_ticks;
    fresh.system_ticks = stat.system_ticks;

    if (thread->stopped_by_us)
        spell->blockings = fresh.blockings;
    if (!spell->since || spell->blockings != fresh.blockings || spell->io_calls != fresh.io_calls)
        *spell = fresh;
    spell->like_yielding =
        classify_cpu_use(fresh.user_ticks - spell->user_ticks,
                         fresh.system_ticks - spell->system_ticks) == CPU_USE_CALLING;
}

/* A setuid process hides its calls, but not whether it is ready to run. */
static void read_call(int tasks, pid_t tid, struct task_call *ret)
{
    struct task_stat stat;

    if (!procfs_read_call(tasks, tid, ret))
        ret->running = procfs_read_stat(tasks, tid, &stat) && stat.state == 'R';
}

/* For a thread that has moved, and now has `counters` and `call`. */
static bool has_worked(int tasks, struct polled_thread *thread,
                       const struct task_counters *counters, const struct task_call *call,
                       int64_t now)
{
    struct tick_reading reading = {
        .time = now, .running = call->running, .pc = call->pc, .sp = call->sp
    };
    struct system_call identified;
    struct task_stat stat;

    arch_identify_call(arch_of_host(), call->running ? -1 : call->number, &identified);
    memcpy(identified.args, call->args, sizeof identified.args);
    reading.timed = call_has_timeout(&identified);
    if ((reading.timed || (reading.running && thread->last_blocked.timed)) &&
        procfs_read_stat(tasks, thread->tid, &stat))
        reading.effort = procfs_read_effort(tasks, thread->tid, counters, stat.faults);

    enum wake wake = judge_wake(&thread->last_blocked,
                                thread->stopped_by_us ? 0 : thread->unmoved_until, &reading);
    /* One that waits for a CPU from one poll to the next may have any amount of work to do. */
    return wake == WAKE_WORK || (wake == WAKE_UNFINISHED && thread->call.running);
}

/* False if the thread is gone. */
static bool update_thread(int tasks, struct polled_thread *thread, int64_t now)
{
    /* A thread that waits for a CPU has steady counters too, so one that was running has moved. */
    bool was_blocked = thread->still_since && !thread->call.running;
    unsigned stops = was_blocked && thread->stopped_by_us ? MOST_STOPS_BETWEEN_POLLS : 0;
    struct task_counters counters;
    struct task_call call = { .number = -1 };
    enum movement movement =
        read_movement(tasks, thread->tid, &thread->counters, &thread->call, stops, &counters);

    if (movement == MOVEMENT_GONE)
        return false;
    if (movement == MOVEMENT_RETURNING)
        return true;
    if (movement == MOVEMENT_NONE && was_blocked) {
        /* What our stops have cost it is not its own effort. */
        thread->last_blocked.effort.run_time += counters.run_time - thread->counters.run_time;
        thread->last_blocked.effort.turns += counters.turns - thread->counters.turns;
        thread->counters = counters;
        thread->unmoved_until = now;
        thread->stopped_by_us = false;
        return true;
    }
    read_call(tasks, thread->tid, &call);
    if (call.running)
        follow_busy_spell(tasks, thread, now);
    else
        thread->busy = (struct busy_spell){ 0 };
    if (has_worked(tasks, thread, &counters, &call, now))
        thread->worked_at = now;
    thread->recent_run_time = counters.run_time - thread->counters.run_time;
    thread->counters = counters;
    thread->call = call;
    thread->still_since = now;
    thread->stopped_by_us = false;
    thread->marks = 0;
    return true;
}

static void queue_children(struct poll_pass *pass, pid_t pid, pid_t tid)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    char *at = procfs_read_all(&scratch, NULL, "/proc/%d/task/%d/children", pid, tid);

    for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
        list_add(&pass->now.arena, &pass->queue, child);
}

static uint64_t read_code_size(int tasks, pid_t tid)
{
    char text[8192];

    procfs_read(tasks, text, sizeof text, "%d/status", tid);
    return number_in(text, "VmExe") + number_in(text, "VmLib");
}

/* Lists the children of threads that have run, and of the main thread, which adopts orphans. */
static void read_threads(struct poll_pass *pass, struct polled_process *process)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(process->pid);
    struct arena *arena = &pass->now.arena;
    struct pid_list tids = { 0 };
    int64_t now = pass->now.time;

    procfs_list(arena, &tids, "/proc/%d/task", process->pid);
    list_each(tid, &tids) {
        const struct polled_thread *known = tree_poll_find(pass->before, *tid);
        struct polled_thread thread = { .tid = *tid, .first_seen = now };
        if (known)
            thread = *known;
        if (!update_thread(tasks, &thread, now))
            continue;
        list_add(arena, &process->threads, thread);
        pass->survivors += known != NULL;
        if (pass->lists_children && (thread.still_since == now || *tid == process->pid))
            queue_children(pass, process->pid, *tid);
    }
    if (tids.count)
        process->code_size = read_code_size(tasks, tids.items[tids.count - 1]);
    if (!pass->lists_children)
        procfs_children(arena, process->pid, &pass->queue);
}

/* The CPU time of all the process's threads together, in one system call; or -1. */
static int64_t read_cpu_time(pid_t pid)
{
    struct timespec time;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &time) != 0)
        return -1;
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool is_at_rest(const struct polled_process *known, int64_t cpu_time)
{
    if (cpu_time < 0 || cpu_time != known->cpu_time)
        return false;
    list_each(thread, &known->threads)
        if (thread->call.running || thread->stopped_by_us)
            return false;
    return true;
}

static pid_t read_parent(pid_t pid)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(pid);
    struct task_stat stat;

    return procfs_read_stat(tasks, pid, &stat) ? stat.parent : 0;
}

static void read_process(struct poll_pass *pass, pid_t pid, const struct polled_process *known)
{
    struct arena *arena = &pass->now.arena;
    struct polled_process process = { .pid = pid, .cpu_time = read_cpu_time(pid) };

    if (known && is_at_rest(known, process.cpu_time)) {
        list_each(thread, &known->threads)
            list_add(arena, &process.threads, *thread)->unmoved_until = pass->now.time;
        process.code_size = known->code_size;
        pass->survivors += process.threads.count;
        queue_children(pass, pid, pid);
    } else {
        read_threads(pass, &process);
    }
    process.parent = known ? known->parent : read_parent(pid);
    process.only_native = known && known->only_native && known->code_size == process.code_size;
    list_each(thread, &process.threads)
        map_put(arena, &pass->now.threads, thread->tid, thread);
    if (process.threads.count)
        list_add(arena, &pass->now.processes, process);
    else if (read_cpu_time(pid) >= 0 && !pid_list_has(&pass->now.hidden, pid))
        list_add(arena, &pass->now.hidden, pid);
}

void tree_poll_update(struct tree_poll *poll, pid_t root)
{
    struct poll_pass pass = {
        .before = poll,
        .now = { .time = clock_now(), .last_departure = poll->last_departure },
        .lists_children = access("/proc/thread-self/children", R_OK) == 0,
    };

    /* Under a subreaper, a descendant stays one for as long as it lives. */
    list_each(known, &poll->processes)
        read_process(&pass, known->pid, known);
    list_each(pid, &poll->hidden)
        list_add(&pass.now.arena, &pass.queue, *pid);
    procfs_children(&pass.now.arena, root, &pass.queue);
    for (size_t i = 0; i < pass.queue.count; i++)
        if (!tree_poll_find(&pass.now, pass.queue.items[i]))
            read_process(&pass, pass.queue.items[i], NULL);
    if (pass.survivors < poll->threads.count)
        pass.now.last_departure = pass.now.time;
    tree_poll_deinit(poll);
    *poll = pass.now;
}
