#include "inspector/watchdog/pending_finding.h"

#include <sys/param.h>

#include "base/clock.h"
#include "inspector/capture/cpus.h"
#include "inspector/waits/call_class.h"
#include "inspector/watchdog/deadline.h"

void report_index_init(struct arena *arena, const struct report *report, struct report_index *ret)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            map_put(arena, &ret->threads, thread->tid, thread);
            map_put(arena, &ret->processes, thread->tid, process);
        }
    }
}

/*
 * An inspection needs several samples to call a thread spinning, but only two to find a cycle of
 * spinlocks, and a thread that gets little of a CPU gives no more. The polls make up for that: a
 * thread that waits for a lock, and has not once blocked since before the look, spins for it.
 */
static bool is_spinning(const struct report_thread *thread, const struct polled_thread *known,
                        int64_t seen_at)
{
    return thread->spinning ||
           (waits_in_a_loop(thread, known) && known->busy.since && known->busy.since <= seen_at);
}

static void add_party(struct pending_finding *pending, struct arena *arena,
                      const struct watched_tree *tree, const struct report_index *index, pid_t tid,
                      bool culprit)
{
    const struct report_thread *thread = map_get(&index->threads, tid);
    const struct report_process *process = map_get(&index->processes, tid);
    const struct polled_thread *known = tree_poll_find(&tree->poll, tid);

    if (!thread)
        return;
    bool restless = waits_in_a_loop(thread, known);
    struct pending_party party = {
        .pid = process->pid, .tid = tid, .culprit = culprit, .followed = known && !restless
    };
    if (!known && !restless && thread->idle_seconds >= 0)
        party.not_before = pending->last_seen - (int64_t)(thread->idle_seconds * (double)SECOND);
    pending->spins |= culprit && known && is_spinning(thread, known, pending->last_seen);
    list_add(arena, &pending->parties, party);
}

static void add_task(struct pending_finding *pending, struct arena *arena,
                     const struct task_reference *task, bool culprit)
{
    list_add(arena, &pending->parties,
             (struct pending_party){
                 .pid = task->pid, .tid = task->pid, .task = task->id, .culprit = culprit });
}

static bool has_party_in_tree(const struct pending_finding *pending, const struct tree_poll *poll)
{
    list_each(party, &pending->parties)
        if (tree_poll_find(poll, party->tid))
            return true;
    return false;
}

/* A stopped party is a stall only for one that waits for it, as a runner does for its test. */
static void add_spared_waiter(struct pending_finding *pending, struct arena *arena,
                              const struct watched_tree *tree, const struct report_index *index,
                              const struct report_finding *finding)
{
    size_t count = pending->parties.count;

    if (finding->holder_unknown || finding->direct_waiters.count)
        return;
    list_each(tid, &finding->blocked)
        if (pending->parties.count == count && tree_poll_find(&tree->poll, *tid))
            add_party(pending, arena, tree, index, *tid, false);
    if (pending->parties.count > count)
        pending->parties.items[count].spared = true;
}

/*
 * The victims of a finding include the shells and test runners above it, which must go on. Its own
 * waiters are those that wait for a culprit's lock, or else the nearest task of the culprit's
 * process. If that leaves it with no party in the tree, it gets the nearest victim there.
 */
static void add_waiters(struct pending_finding *pending, struct arena *arena,
                        const struct watched_tree *tree, const struct report_index *index,
                        const struct report_finding *finding)
{
    size_t culprits = pending->parties.count;

    if (finding->kind != VERDICT_STALLED && has_party_in_tree(pending, &tree->poll))
        return;
    list_each(tid, &finding->direct_waiters)
        if (tree_poll_find(&tree->poll, *tid))
            add_party(pending, arena, tree, index, *tid, false);
    list_each(task, &finding->blocked_tasks)
        if (culprits && pending->parties.count == culprits &&
            task->pid == pending->parties.items[0].pid)
            add_task(pending, arena, task, false);
    if (pending->parties.count > culprits)
        return;
    if (has_party_in_tree(pending, &tree->poll)) {
        add_spared_waiter(pending, arena, tree, index, finding);
        return;
    }
    list_each(tid, &finding->blocked)
        if (pending->parties.count == culprits && tree_poll_find(&tree->poll, *tid))
            add_party(pending, arena, tree, index, *tid, false);
    list_each(task, &finding->blocked_tasks)
        if (pending->parties.count == culprits && tree_poll_find(&tree->poll, task->pid))
            add_task(pending, arena, task, false);
}

/* Whether all the rest of the tree only waits for children to exit, so that none will kill it. */
static bool is_only_awaited(const struct tree_poll *poll, const struct report_process *hung)
{
    struct system_call call;

    list_each(process, &poll->processes) {
        list_each(thread, &process->threads) {
            arch_identify_call(arch_of_host(), thread->call.number, &call);
            if (process->pid != hung->pid &&
                (thread->call.running || classify_call(call.kind) != CLASS_CHILD_EXIT))
                return false;
        }
    }
    return true;
}

/* A proof has a way out only if the process may have been parked on purpose, to be killed later. */
static enum confidence weigh_confidence(const struct watched_tree *tree,
                                        const struct report_index *index,
                                        const struct report_finding *finding)
{
    const struct report_process *hung =
        finding->threads.count ? map_get(&index->processes, finding->threads.items[0]) : NULL;

    return finding->way_out && hung && !is_only_awaited(&tree->poll, hung) ? CONFIDENCE_INFERRED
                                                                           : finding->confidence;
}

void pending_finding_init(struct pending_finding *pending, struct arena *arena,
                          const struct watched_tree *tree, const struct report_index *index,
                          const struct report_finding *finding, int64_t seen_at)
{
    *pending = (struct pending_finding){
        .kind = finding->kind,
        .confidence = weigh_confidence(tree, index, finding),
        .has_way_out = finding->way_out != NULL,
        .timer_may_end = finding->timer_may_end,
        .key = hash_word(0, finding->kind),
        .first_seen = seen_at,
        .last_seen = seen_at,
    };
    list_each(tid, &finding->threads)
        add_party(pending, arena, tree, index, *tid, true);
    list_each(task, &finding->tasks)
        add_task(pending, arena, task, true);
    add_waiters(pending, arena, tree, index, finding);

    /* A sum, since a cycle may be told from any of its threads. */
    list_each(party, &pending->parties)
        if (party->culprit)
            pending->key += hash_word(hash_word(0, party->tid), party->task);
    /* A stall lasts only while every thread that could be the holder is still. */
    list_each(tid, &finding->possible_holders)
        add_party(pending, arena, tree, index, *tid, true);
    pending->open = has_party_in_tree(pending, &tree->poll);
}

/* NEVER if it has moved since the finding was seen. */
static int64_t party_since(const struct pending_finding *pending, const struct pending_party *party,
                           const struct tree_poll *poll)
{
    const struct polled_thread *thread = tree_poll_find(poll, party->tid);

    if (!party->followed)
        return MAX(pending->first_seen, party->not_before);
    return thread && thread->still_since <= pending->last_seen ? thread->still_since : NEVER;
}

int64_t pending_finding_age(const struct pending_finding *pending, const struct tree_poll *poll)
{
    /*
     * Still threads were in this state before we first saw it, unless a thread has exited since
     * then: it may have been the holder.
     */
    int64_t since = MIN(pending->first_seen, poll->last_departure), first_waiter = NEVER;
    bool has_waiters = false;

    if (pending->kind == VERDICT_DEADLOCK && pending->parties.count > 1)
        since = 0;
    list_each(party, &pending->parties) {
        if (party->culprit)
            since = MAX(since, party_since(pending, party, poll));
        else
            first_waiter = MIN(first_waiter, party_since(pending, party, poll));
        has_waiters |= !party->culprit;
    }
    if (has_waiters)
        since = MAX(since, first_waiter);
    return since == NEVER ? -1 : MAX(poll->time - since, 0);
}

/*
 * The last poll at which a thread may have worked in the finding's processes or below them. If a
 * signal or a FIFO is a way out, any process of the tree may be about to use it, so all count.
 */
static int64_t last_other_work(const struct pending_finding *pending, const struct tree_poll *poll)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map involved = { 0 }, parties = { 0 };
    int64_t last = poll->hidden.count ? poll->time : 0;

    list_each(party, &pending->parties) {
        map_put(&arena, &involved, party->pid, party);
        if (!party->task)
            map_put(&arena, &parties, party->tid, party);
    }
    list_each(process, &poll->processes) {
        if (!pending->has_way_out && !map_get(&involved, process->pid) &&
            !map_get(&involved, process->parent))
            continue;
        map_put(&arena, &involved, process->pid, process);
        list_each(thread, &process->threads)
            if (!(thread->lasting_marks & (MARK_HELPER | MARK_STUCK_IN_LOOP)) &&
                !map_get(&parties, thread->tid))
                last = MAX(last, thread->still_since);
    }
    return last;
}

enum decision pending_finding_decide(const struct pending_finding *pending,
                                     const struct watched_tree *tree)
{
    struct finding_state state = { .kind = pending->kind,
                                   .confidence = pending->confidence,
                                   .spins = pending->spins,
                                   .timer_may_end = pending->timer_may_end,
                                   .age = pending_finding_age(pending, &tree->poll) };

    if (!pending->open || state.age < 0)
        return DECISION_IGNORE;
    if (pending->confidence != CONFIDENCE_PROVEN)
        state.rest_quiet = tree->poll.time - last_other_work(pending, &tree->poll);
    return decide(tree->options, &state);
}

bool pending_finding_has_tasks(const struct pending_finding *pending)
{
    list_each(party, &pending->parties)
        if (party->task)
            return true;
    return false;
}

void pending_finding_end_look(struct pending_finding *pending, const struct pid_list *targets,
                              int64_t seen_at)
{
    list_each(party, &pending->parties)
        if (party->task && pending->last_seen < seen_at && pid_list_has(targets, party->pid))
            pending->open = false;
}

bool pending_finding_needs_watching(const struct pending_finding *pending)
{
    list_each(party, &pending->parties)
        if (!party->followed)
            return true;
    return pending->kind != VERDICT_DEADLOCK && pending->kind != VERDICT_ABANDONED;
}

static void list_processes(const struct pending_finding *pending, const struct tree_poll *poll,
                           bool with_spared, struct arena *arena, struct pid_list *ret)
{
    list_each(party, &pending->parties)
        if ((with_spared || !party->spared) && tree_poll_find(poll, party->tid) &&
            !pid_list_has(ret, party->pid))
            list_add(arena, ret, party->pid);
}

void pending_finding_list_targets(const struct pending_finding *pending,
                                  const struct tree_poll *poll, struct arena *arena,
                                  struct pid_list *ret)
{
    list_processes(pending, poll, true, arena, ret);
}

void pending_finding_list_processes(const struct pending_finding *pending,
                                    const struct tree_poll *poll, struct arena *arena,
                                    struct pid_list *ret)
{
    list_processes(pending, poll, false, arena, ret);
}
