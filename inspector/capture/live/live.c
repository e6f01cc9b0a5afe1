/* The live system as a source of snapshots. */
#include "inspector/capture/live/live.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/alloc.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/live/live_files.h"
#include "inspector/capture/live/live_process.h"
#include "inspector/capture/live/live_threads.h"
#include "inspector/capture/proc/memory_lock.h"
#include "inspector/capture/proc/sleep_state.h"

enum { EXEC_RETRIES = 3, MOST_KERNEL_FRAMES = 32 };

struct live_capture {
    struct capture capture;
    struct cpu_clocks clocks;
};

static struct error *open_process(struct capture *capture, pid_t id, struct process_snapshot **ret)
{
    struct task_status status;
    struct task_stat stat;
    int tasks = procfs_read_status(id, &status) ? procfs_open_tasks(status.pid) : -1;

    if (tasks < 0 && errno != ENOENT && errno != ESRCH)
        return error_create(errno, "cannot read /proc/%d: %s", id, strerror(errno));
    if (tasks < 0)
        return error_create(ESRCH, "no process or thread has the id %d: find it with ps or pgrep",
                            id);

    struct error *error = NULL;
    if (procfs_read_stat(tasks, status.pid, &stat) && stat.kernel_thread)
        error = error_create(EINVAL, "%d is a kernel thread: see /proc/%d/stack instead", id, id);
    else if (capture->host->is_off_limits(capture->host, status.pid))
        error = error_create(EINVAL,
                             "process %d is hangtrace itself or one of its ancestors: run "
                             "hangtrace from another shell",
                             status.pid);
    if (error) {
        close(tasks);
        return error;
    }

    struct live_process *process = alloc_zeroed(1, sizeof *process);
    pid_t inner_id = status.inner_tid, pid = status.pid;
    process->snapshot = (struct process_snapshot){
        .notes_arena = &process->arena,
        .pid = pid,
        .inner_pid = procfs_read_status(pid, &status) ? status.inner_tid : pid,
        .rank = -1,
        .memory = { live_memory_read, &process->memory },
        .fresh_memory = { live_memory_read_fresh, &process->memory },
    };
    process->snapshot.in_other_namespace = inner_id != id || process->snapshot.inner_pid != pid;
    process->host = capture->host;
    process->clocks = &((struct live_capture *)capture)->clocks;
    process->tasks = tasks;
    live_memory_init(&process->memory, &process->snapshot.mappings);
    *ret = &process->snapshot;
    return NULL;
}

static void close_process(struct process_snapshot *snapshot)
{
    struct live_process *process = live_process_of(snapshot);

    list_each(thread, &snapshot->threads)
        free(live_thread_of(*thread));
    live_files_destroy(process->files);
    live_memory_deinit(&process->memory);
    arena_deinit(&process->arena);
    arena_deinit(&process->threads_arena);
    arena_deinit(&process->mappings_arena);
    arena_deinit(&process->stacks_arena);
    close(process->tasks);
    free(process);
}

/* Picks the thread whose /proc folder we use, and keeps it while it lives. True if it changed. */
static bool choose_living_thread(struct live_process *process)
{
    pid_t before = process->snapshot.living_tid;

    process->snapshot.living_tid = 0;
    list_each(item, &process->snapshot.threads) {
        const struct thread_snapshot *thread = *item;
        if (!thread->exiting && (!process->snapshot.living_tid || thread->tid == before ||
                                 thread->tid == process->snapshot.pid))
            process->snapshot.living_tid = thread->tid;
    }
    return process->snapshot.living_tid != before;
}

static bool any_in_state(const struct live_thread_list *threads, char state)
{
    list_each(thread, threads)
        if ((*thread)->snapshot.state == state)
            return true;
    return false;
}

/* Leaves only what /proc has told of the threads. */
static struct error *give_up_on_memory(struct live_process *process, const char *why)
{
    list_each(thread, &process->snapshot.threads) {
        (*thread)->registers.known = 0;
        (*thread)->call.kind = CALL_NONE;
        /* A process that is exiting has nothing more to read, so it can be seen to stand still. */
        live_thread_of(*thread)->moved = process->snapshot.living_tid != 0;
    }
    process_snapshot_note(&process->snapshot, why);
    return NULL;
}

static bool outruns_mappings(const struct live_process *process,
                             const struct live_thread_list *threads)
{
    list_each(item, threads) {
        const struct thread_snapshot *thread = &(*item)->snapshot;
        if (thread->registers.known &&
            (!thread->stack.size || !mapping_at(&process->snapshot.mappings, thread->registers.pc)))
            return true;
    }
    return false;
}

static bool any_is_new(const struct live_thread_list *threads)
{
    list_each(thread, threads)
        if ((*thread)->snapshot.reading == 1)
            return true;
    return false;
}

static struct error *look_once(struct live_process *process, const struct look_request *request)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct live_thread_list moved = { 0 };
    pid_t pid = process->snapshot.pid;

    /* Freezing and thawing need not give a sleeper a turn, so its counters may not show them. */
    if (process->frozen != cgroup_is_frozen(pid)) {
        process->frozen = !process->frozen;
        list_each(thread, &process->snapshot.threads)
            live_thread_of(*thread)->moved = true;
    }
    if (!survey_threads(process, &arena, &moved))
        return error_create(ESRCH, "process %d has exited", pid);
    bool changed = choose_living_thread(process);
    if (!process->snapshot.living_tid && process->snapshot.threads.items[0]->state == 'Z' &&
        process->snapshot.threads.count == 1)
        return request->keep_zombie
                   ? give_up_on_memory(process, "no stacks or waits: it is a zombie")
                   : error_create(ESRCH,
                                  "process %d has exited, and its parent %d has not waited for it",
                                  pid, process->snapshot.parent);
    if (!process->snapshot.living_tid)
        return give_up_on_memory(process, "no stacks or waits: the process is exiting");
    if (any_in_state(&moved, 'D') && !memory_answers(process->snapshot.living_tid))
        return give_up_on_memory(process,
                                 "no stacks or waits: a thread that is stuck in the kernel "
                                 "keeps the process's memory locked");

    if (live_memory_is_stale(&process->memory)) {
        struct error *error = describe_process(process);
        if (error)
            return error;
        changed = true;
    }
    live_files_set_thread(process->files, process->snapshot.living_tid);
    if (!process->snapshot.arch)
        return NULL;
    if (changed || any_is_new(&moved) || (request->first && moved.count))
        read_mappings(process);
    live_memory_forget(&process->memory);
    read_threads(process, &moved, request);
    if (outruns_mappings(process, &moved)) {
        read_mappings(process);
        live_memory_forget(&process->memory);
    }
    return NULL;
}

static struct error *look(struct process_snapshot *snapshot, const struct look_request *request)
{
    struct live_process *process = live_process_of(snapshot);

    snapshot->pause = -1;
    snapshot->crowds_spared &= !request->thorough;
    list_each(thread, &snapshot->threads)
        live_thread_of(*thread)->moved |=
            is_thorough_for(request, (*thread)->tid) && live_thread_of(*thread)->spared;
    for (int attempt = 0; attempt <= EXEC_RETRIES; attempt++) {
        struct error *error = look_once(process, request);
        if (error || process->memory.file < 0 || !process->snapshot.living_tid ||
            !live_memory_is_stale(&process->memory))
            return error;
    }
    return error_create(EAGAIN, "process %d keeps calling exec: try again once it has settled",
                        snapshot->pid);
}

static void begin_round(struct capture *capture)
{
    live_host_forget(capture->host);
}

static bool has_moved(struct process_snapshot *process, struct thread_snapshot *thread)
{
    return thread_has_moved(live_process_of(process), live_thread_of(thread));
}

static bool read_afresh(struct process_snapshot *process, uint64_t address, void *buffer,
                        size_t size)
{
    return memory_read(&process->fresh_memory, address, buffer, size);
}

/* Lines look like "[<0>] futex_wait+0x7c/0x120". */
static bool kernel_stack(struct process_snapshot *process, struct thread_snapshot *thread,
                         struct arena *arena, struct string_list *ret)
{
    char text[4096], *rest = text;

    /* By now, one that has moved would show a stack that goes with some other call. */
    if (thread->registers.known && has_moved(process, thread))
        return true;
    if (!procfs_read(live_process_of(process)->tasks, text, sizeof text, "%d/stack", thread->tid))
        return errno != EACCES && errno != EPERM;
    for (char *line; (line = strsep(&rest, "\n")) && ret->count < MOST_KERNEL_FRAMES;) {
        const char *name = strchr(line, ' ');
        if (name)
            list_add(arena, ret, arena_strndup(arena, name + 1, strcspn(name + 1, "+")));
    }
    return true;
}

static void destroy(struct capture *capture)
{
    live_host_destroy(capture->host);
    arena_deinit(&((struct live_capture *)capture)->clocks.arena);
    free(capture);
}

struct capture *live_capture_create(void)
{
    struct live_capture *live = alloc_zeroed(1, sizeof *live);

    live->capture = (struct capture){
        .open = open_process,
        .close = close_process,
        .look = look,
        .destroy = destroy,
        .begin_round = begin_round,
        .has_moved = has_moved,
        .read_afresh = read_afresh,
        .kernel_stack = kernel_stack,
        .host = live_host_create(),
    };
    return &live->capture;
}
