#include "inspector/watchdog/pending_finding.h"

#include <sys/param.h>

#include "base/clock.h"
#include "inspector/watchdog/deadline.h"

void charge_index_report(struct arena *arena, const struct report *report, struct report_index *ret)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            map_put(arena, &ret->threads, thread->tid, thread);
            map_put(arena, &ret->processes, thread->tid, process);
        }
    }
}

static void add_party(struct charge *charge, struct arena *arena, const struct watch *watch,
                      const struct report_index *index, pid_t tid, bool culprit)
{
    const struct report_thread *thread = map_get(&index->threads, tid);
    const struct report_process *process = map_get(&index->processes, tid);
    const struct pulse_thread *known = pulse_find(&watch->pulse, tid);

    if (!thread)
        return;
    bool restless = waits_in_a_loop(thread, known);
    struct party party = {
        .pid = process->pid, .tid = tid, .culprit = culprit, .followed = known && !restless
    };
    if (!known && !restless && thread->idle_seconds >= 0)
        party.not_before = charge->last_seen - (int64_t)(thread->idle_seconds * (double)SECOND);
    charge->spins |= culprit && known && thread->spinning;
    list_add(arena, &charge->parties, party);
}

static bool has_party_in_tree(const struct charge *charge, const struct pulse *pulse)
{
    list_each(party, &charge->parties)
        if (pulse_find(pulse, party->tid))
            return true;
    return false;
}

static bool is_holder(const struct report_wait *wait, const struct report_index *index,
                      const struct report_finding *finding)
{
    list_each(holder, &wait->holders) {
        if (!holder->alive)
            return true;
        list_each(culprit, &finding->threads) {
            const struct report_process *process = map_get(&index->processes, *culprit);
            if (holder->tid ? holder->tid == *culprit : process && process->pid == holder->pid)
                return true;
        }
    }
    return false;
}

/*
 * The victims of a finding include the shells and test runners above it, which must go on. Its own
 * waiters are those that wait for a culprit's lock, or else the nearest victim.
 */
static void add_waiters(struct charge *charge, struct arena *arena, const struct watch *watch,
                        const struct report_index *index, const struct report_finding *finding)
{
    size_t culprits = charge->parties.count;

    if (finding->kind != VERDICT_STALLED && has_party_in_tree(charge, &watch->pulse))
        return;
    list_each(tid, &finding->blocked) {
        const struct report_thread *thread = map_get(&index->threads, *tid);
        if (thread && thread->wait && wait_kind_is_lock(thread->wait->kind) &&
            pulse_find(&watch->pulse, *tid) &&
            (!thread->wait->holders.count || is_holder(thread->wait, index, finding)))
            add_party(charge, arena, watch, index, *tid, false);
    }
    if (charge->parties.count > culprits || has_party_in_tree(charge, &watch->pulse))
        return;
    list_each(tid, &finding->blocked)
        if (charge->parties.count == culprits && pulse_find(&watch->pulse, *tid))
            add_party(charge, arena, watch, index, *tid, false);
}

/* Whether the report leaves open which thread of `process` holds what `waiter` waits for. */
static bool may_be_held_by_any(const struct report_thread *waiter, pid_t waiters_process,
                               pid_t process)
{
    const struct report_wait *wait = waiter->wait;

    if (!wait || !wait_kind_is_lock(wait->kind))
        return false;
    if (!wait->holders.count)
        return wait->kind != WAIT_SANITIZER && waiters_process == process;
    return !wait->holders.items[0].tid && wait->holders.items[0].pid == process;
}

/* In a stall, every thread that could be the holder must stand too. */
static void add_possible_holders(struct charge *charge, struct arena *arena,
                                 const struct watch *watch, const struct report_index *index)
{
    const struct party root = charge->parties.items[0];
    const struct report_process *process = map_get(&index->processes, root.tid);
    bool any = false;

    list_each(party, &charge->parties)
        any |= may_be_held_by_any(map_get(&index->threads, party->tid), party->pid, root.pid);
    list_each(thread, &process->threads)
        if (any && !thread->helper && thread->state != 'Z' && thread->tid != root.tid)
            add_party(charge, arena, watch, index, thread->tid, true);
}

void charge_init(struct charge *charge, struct arena *arena, const struct watch *watch,
                 const struct report_index *index, const struct report_finding *finding,
                 int64_t seen_at)
{
    *charge = (struct charge){
        .kind = finding->kind,
        .confidence = finding->confidence,
        .has_way_out = finding->way_out != NULL,
        .timer_may_end = finding->timer_may_end,
        .key = hash_word(0, finding->kind),
        .first_seen = seen_at,
        .last_seen = seen_at,
    };
    list_each(tid, &finding->threads)
        add_party(charge, arena, watch, index, *tid, true);
    add_waiters(charge, arena, watch, index, finding);

    /* A sum, since a cycle may be told from any of its threads. */
    list_each(party, &charge->parties)
        if (party->culprit)
            charge->key += hash_word(0, party->tid);
    if (finding->kind == VERDICT_STALLED && charge->parties.count)
        add_possible_holders(charge, arena, watch, index);
    charge->open = has_party_in_tree(charge, &watch->pulse);
}

/* NEVER if it has moved since the finding was seen. */
static int64_t party_since(const struct charge *charge, const struct party *party,
                           const struct pulse *pulse)
{
    const struct pulse_thread *thread = pulse_find(pulse, party->tid);

    if (!party->followed)
        return MAX(charge->first_seen, party->not_before);
    return thread && thread->still_since <= charge->last_seen ? thread->still_since : NEVER;
}

int64_t charge_age(const struct charge *charge, const struct pulse *pulse)
{
    /* Threads that stood still were in this state before we saw it, unless one has left since. */
    int64_t since = MIN(charge->first_seen, pulse->last_departure), first_waiter = NEVER;
    bool has_waiters = false;

    if (charge->kind == VERDICT_DEADLOCK && charge->parties.count > 1)
        since = 0;
    list_each(party, &charge->parties) {
        if (party->culprit)
            since = MAX(since, party_since(charge, party, pulse));
        else
            first_waiter = MIN(first_waiter, party_since(charge, party, pulse));
        has_waiters |= !party->culprit;
    }
    if (has_waiters)
        since = MAX(since, first_waiter);
    return since == NEVER ? -1 : MAX(pulse->time - since, 0);
}

/*
 * The last poll at which a thread may have worked in the finding's processes or below them. If a
 * signal or a FIFO is a way out, any process of the tree may be about to use it, so all count.
 */
static int64_t last_other_work(const struct charge *charge, const struct pulse *pulse)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map involved = { 0 }, parties = { 0 };
    int64_t last = pulse->hidden.count ? pulse->time : 0;

    list_each(party, &charge->parties) {
        map_put(&arena, &involved, party->pid, party);
        map_put(&arena, &parties, party->tid, party);
    }
    list_each(process, &pulse->processes) {
        if (!charge->has_way_out && !map_get(&involved, process->pid) &&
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

enum decision charge_decide(const struct charge *charge, const struct watch *watch)
{
    struct finding_state state = { .kind = charge->kind,
                                   .confidence = charge->confidence,
                                   .spins = charge->spins,
                                   .timer_may_end = charge->timer_may_end,
                                   .age = charge_age(charge, &watch->pulse) };

    if (!charge->open || state.age < 0)
        return DECISION_IGNORE;
    if (charge->confidence != CONFIDENCE_PROVEN)
        state.rest_quiet = watch->pulse.time - last_other_work(charge, &watch->pulse);
    return decide(watch->options, &state);
}

bool charge_needs_watching(const struct charge *charge)
{
    list_each(party, &charge->parties)
        if (!party->followed)
            return true;
    return charge->kind < VERDICT_ABANDONED;
}

void charge_list_processes(const struct charge *charge, const struct pulse *pulse,
                           struct arena *arena, struct pid_list *ret)
{
    list_each(party, &charge->parties)
        if (pulse_find(pulse, party->tid) && !pid_list_has(ret, party->pid))
            list_add(arena, ret, party->pid);
}
