#include "inspector/watchdog/charge.h"

#include <sys/param.h>

#include "base/clock.h"
#include "inspector/watchdog/errand.h"

enum { INFERRED_FACTOR = 10 };

void charge_index_report(struct arena *arena, const struct report *report, struct report_index *ret)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            map_put(arena, &ret->threads, thread->tid, thread);
            map_put(arena, &ret->processes, thread->tid, process);
        }
    }
}

static int64_t earlier_limit(int64_t a, int64_t b)
{
    return a && b ? MIN(a, b) : MAX(a, b);
}

static int64_t time_to_stand(const struct watchdog_options *options,
                             const struct report_finding *finding)
{
    int64_t factor = finding->confidence == CONFIDENCE_PROVEN ? 1 : INFERRED_FACTOR;
    int64_t confirm = options->early ? MIN(options->confirm, NEVER / factor) * factor : 0;

    switch (finding->kind) {
    case VERDICT_DEADLOCK:
    case VERDICT_ABANDONED:
        return earlier_limit(confirm, options->stall);
    case VERDICT_STALLED:
        return options->stall;
    case VERDICT_SPINNING:
        return earlier_limit(options->spin, options->stall);
    default:
        return 0;
    }
}

/* Some waits are loops: the thread wakes or spins, for ever, and gets nowhere. */
static bool is_restless(const struct report_thread *thread, const struct pulse_thread *known)
{
    const struct report_wait *wait = thread->wait;

    return thread->spinning || (wait && wait->kind == WAIT_GIL) ||
           (wait && wait_kind_is_lock(wait->kind) && !wait->timed && known && known->busy.since);
}

static void add_party(struct charge *charge, struct arena *arena, const struct watch *watch,
                      const struct report_index *index, pid_t tid, bool culprit)
{
    const struct report_thread *thread = map_get(&index->threads, tid);
    const struct report_process *process = map_get(&index->processes, tid);
    const struct pulse_thread *known = pulse_find(&watch->pulse, tid);

    if (!thread)
        return;
    bool restless = is_restless(thread, known);
    struct party party = {
        .pid = process->pid, .tid = tid, .culprit = culprit, .followed = known && !restless
    };
    if (!known && !restless && thread->idle_seconds >= 0)
        party.not_before = charge->last_seen - (int64_t)(thread->idle_seconds * (double)SECOND);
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
    if (has_party_in_tree(charge, &watch->pulse))
        charge->must_stand = time_to_stand(watch->options, finding);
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
