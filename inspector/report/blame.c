#include "inspector/report/blame.h"

#include "base/map.h"

/* Both are keyed by thread id. */
struct threads_by_id {
    struct map threads, processes;
};

static const struct report_wait *awaited_lock(const struct threads_by_id *index, pid_t tid)
{
    const struct report_thread *thread = map_get(&index->threads, tid);

    return thread && thread->wait && wait_kind_is_lock(thread->wait->kind) ? thread->wait : NULL;
}

static pid_t process_of(const struct threads_by_id *index, pid_t tid)
{
    const struct report_process *process = map_get(&index->processes, tid);

    return process ? process->pid : 0;
}

/* The other victims include the shells and test runners that wait for the hung program. */
static void find_direct_waiters(struct arena *arena, const struct threads_by_id *index,
                                struct report_finding *finding)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct map threads = { 0 }, processes = { 0 };

    list_each(tid, &finding->threads) {
        map_put(&scratch, &threads, *tid, tid);
        map_put(&scratch, &processes, process_of(index, *tid), tid);
    }
    list_each(task, &finding->tasks) {
        map_put(&scratch, &threads, party_key(task->pid, 0, task->id), task);
        map_put(&scratch, &processes, task->pid, task);
    }
    list_each(tid, &finding->blocked) {
        const struct report_wait *lock = awaited_lock(index, *tid);
        if (!lock)
            continue;
        bool direct = !lock->holders.count;
        list_each(holder, &lock->holders)
            direct |= !holder->alive ||
                      (holder_is_process(holder)
                           ? map_get(&processes, holder->pid)
                           : map_get(&threads, party_key(holder->pid, holder->tid, holder->task)));
        if (direct)
            list_add(arena, &finding->direct_waiters, *tid);
    }
}

/* Whether the report leaves open which thread of process `pid` holds what a waiter waits for. */
static bool any_thread_may_hold(const struct threads_by_id *index, const struct pid_list *waiters,
                                pid_t pid)
{
    list_each(tid, waiters) {
        const struct report_wait *lock = awaited_lock(index, *tid);
        if (lock &&
            (lock->holders.count
                 ? holder_is_process(lock->holders.items) && lock->holders.items->pid == pid
                 : !wait_traits[lock->kind].never_held_long && process_of(index, *tid) == pid))
            return true;
    }
    return false;
}

static void find_possible_holders(struct arena *arena, const struct threads_by_id *index,
                                  struct report_finding *stall)
{
    pid_t culprit = stall->threads.items[0];
    const struct report_process *process = map_get(&index->processes, culprit);

    if (!process || (!any_thread_may_hold(index, &stall->threads, process->pid) &&
                     !any_thread_may_hold(index, &stall->direct_waiters, process->pid)))
        return;
    list_each(thread, &process->threads)
        if (!thread->helper && thread->state != 'Z' && thread->tid != culprit)
            list_add(arena, &stall->possible_holders, thread->tid);
}

static bool names_only_a_waiter(const struct threads_by_id *index,
                                const struct report_finding *finding)
{
    const struct report_wait *lock =
        finding->threads.count == 1 ? awaited_lock(index, finding->threads.items[0]) : NULL;

    return finding->kind == VERDICT_ABANDONED ||
           (finding->kind == VERDICT_STALLED && lock && !lock->holders.count);
}

void report_assign_roles(struct report *report, bool is_old)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct threads_by_id index = { 0 };

    if (!report->findings.count)
        return;
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            map_put(&scratch, &index.threads, thread->tid, thread);
            map_put(&scratch, &index.processes, thread->tid, process);
        }
    }
    list_each(finding, &report->findings) {
        if (is_old)
            finding->holder_unknown = names_only_a_waiter(&index, finding);
        if (verdict_is_hang(finding->kind))
            find_direct_waiters(&report->arena, &index, finding);
        if (finding->kind == VERDICT_STALLED && finding->threads.count)
            find_possible_holders(&report->arena, &index, finding);
    }
}
