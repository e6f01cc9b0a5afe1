/* Whether anything but a live process's own threads can write its memory, or wake its futexes. */
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/procfs.h"

static const char ring_name[] = "anon_inode:[io_uring]";

/* A ring can have a futex wake queued behind a timeout or a read. It lives while it is mapped. */
static bool may_have_ring(struct arena *arena, struct host *host,
                          const struct process_snapshot *process)
{
    /* Reading this many takes about a tenth of a second. */
    enum { MOST_DESCRIPTORS = 16384 };
    struct pid_list numbers = { 0 };

    list_each(mapping, &process->mappings)
        if (string_is(mapping->path, ring_name))
            return true;
    if (!procfs_list(arena, &numbers, "/proc/%d/fd", process->living_tid) ||
        numbers.count > MOST_DESCRIPTORS)
        return true;
    list_each(number, &numbers) {
        const struct descriptor *descriptor = live_descriptor(host, process, *number);
        if (!descriptor || string_is(descriptor->path, ring_name))
            return true;
    }
    return false;
}

static bool may_be_traced(const struct process_snapshot *process)
{
    struct task_status status;

    list_each(thread, &process->threads)
        if (!(*thread)->exiting && (!procfs_read_status((*thread)->tid, &status) || status.tracer))
            return true;
    return false;
}

/* A thread that has been woken shows no move in its counters until it gets a CPU. */
static bool has_woken_thread(const struct process_snapshot *process)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(process->pid);
    struct task_stat stat;

    list_each(thread, &process->threads)
        if ((*thread)->call.kind == CALL_FUTEX && !call_has_timeout(&(*thread)->call) &&
            (!procfs_read_stat(tasks, (*thread)->tid, &stat) || stat.state == 'R'))
            return true;
    return false;
}

static bool may_have_sharer(struct arena *arena, const struct process_snapshot *process)
{
    struct pid_list everyone = { 0 };

    if (!procfs_list(arena, &everyone, "/proc"))
        return true;
    list_each(pid, &everyone)
        if (*pid != process->pid && may_share_memory(process->living_tid, *pid))
            return true;
    return false;
}

/* A thread may have started another after the threads were listed, and before it parked. */
static bool has_unseen_thread(struct arena *arena, const struct process_snapshot *process)
{
    struct pid_list tids = { 0 };

    if (!procfs_list(arena, &tids, "/proc/%d/task", process->pid) ||
        tids.count != process->threads.count)
        return true;
    for (size_t i = 0; i < tids.count; i++)
        if (tids.items[i] != process->threads.items[i]->tid)
            return true;
    return false;
}

bool live_is_isolated(struct host *host, const struct process_snapshot *process)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    return !has_unseen_thread(&arena, process) && !has_woken_thread(process) &&
           !may_be_traced(process) && !may_have_ring(&arena, host, process) &&
           !may_have_sharer(&arena, process);
}
