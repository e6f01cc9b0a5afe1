/* Threads that run or tick and get nowhere. Each shape has a healthy twin, so all are leads. */
#include <signal.h>
#include <sys/param.h>

#include "inspector/findings/graph/turns.h"
#include "inspector/findings/leads/leads.h"
#include "inspector/findings/progress/loops.h"
#include "inspector/findings/progress/progress.h"
#include "inspector/runtimes/libc/glibc_mutex.h"

/* For each look, in instructions: some thirty threads that turn out to work. */
enum { LOOP_STEPS = 200 * 1000 };
/* A condition tests a few words. An interpreter tests many of its own, whatever it runs. */
enum { MOST_POLLED_WORDS = 6 };

static bool gets_nowhere(const struct thread *thread)
{
    return progress_is_at_rest(&thread->progress) || thread->progress.spins ||
           thread->wait.polling || weigh_endless_loop(thread) || weigh_empty_reads(thread);
}

/* Such a thread may be making what the others wait for. */
static bool has_busy_worker(const struct process *process, const struct look_time *when)
{
    list_each(thread, &process->threads)
        if (is_busy(*thread, when) && !gets_nowhere(*thread))
            return true;
    return false;
}

/* Whether something outside may be what the process waits for, as with an idle service. */
static bool awaits_outside(const struct process *process)
{
    static const int requests[] = { SIGHUP, SIGINT, SIGUSR1, SIGUSR2, SIGALRM, SIGTERM, SIGIO };
    struct host *host = process->scene->host;
    const struct signal_facts *signals = host->signals(host, process->snapshot);

    for (size_t i = 0; i < COUNT_OF(requests); i++)
        if (!signals || signals->caught >> (requests[i] - 1) & 1)
            return true;
    list_each(thread, &process->threads) {
        const struct resource *awaited = (*thread)->wait.resource;
        if (awaited &&
            (awaited->reads_input || awaited->serves_clients || awaited->kind == WAIT_SIGNAL))
            return true;
    }
    return process_children(process).count;
}

/* It is the main thread, or the main thread joins it. Any other that polls may be an idle worker.
 */
static bool holds_up_main(const struct thread *thread)
{
    pid_t pid = thread->process->snapshot->pid;
    const struct thread *main_thread = scene_thread(thread->process->scene, pid, pid);
    const struct resource *awaited = main_thread ? main_thread->wait.resource : NULL;

    return thread == main_thread || (awaited && awaited->analysis.holders.count == 1 &&
                                     awaited->analysis.holders.items[0].tid == thread->tid);
}

/* Lowers the `evidence` of a loop that sleeps, by what else could be going on. */
static enum loop_evidence weigh_polling(const struct thread *thread, enum loop_evidence evidence)
{
    const struct endless_loop *turn = &thread->progress.loop.turn;
    bool polls_flag = turn->polled_words && turn->polled_words <= MOST_POLLED_WORDS;

    if ((!polls_flag && !turn->asks_for_file) || !holds_up_main(thread) ||
        awaits_outside(thread->process))
        return LOOP_NONE;
    list_each(item, &thread->process->threads) {
        const struct thread *other = *item;
        bool naps = other->wait.resource && other->wait.resource->kind == WAIT_SLEEP;
        if (other->helper || weigh_endless_loop(other))
            continue;
        if (other->progress.ticking.works && !gets_nowhere(other))
            return LOOP_NONE;
        /* One that is in the middle of a long sleep is due to go on. */
        if (naps && is_still(other))
            evidence = LOOP_SUSPECTED;
    }
    return evidence;
}

static bool read_tried_mutex(const struct thread *thread, struct mutex *ret)
{
    uint64_t address = thread->progress.loop.turn.tried_mutex;

    return address && read_mutex(thread, address, ret) && ret->lock && ret->owner;
}

/* One that is only suspected keeps the inspection going, but does not come due. */
static struct suspicion *add_loop(struct finding_search *search, enum lead_kind kind,
                                  struct thread *thread, enum loop_evidence evidence)
{
    struct suspicion *lead = add_suspicion(search, VERDICT_HEALTHY, thread);

    lead->lead = kind;
    lead->needs_watching = lead->culprits_move = true;
    lead->since = evidence == LOOP_ESTABLISHED ? thread->progress.loop.since : search->when->now;
    return lead;
}

static void find_trylock_loop(struct finding_search *search, struct thread *thread,
                              enum loop_evidence evidence)
{
    struct loop_record *record = &thread->progress.loop;
    struct mutex mutex;

    if (!record->turn.tried_mutex) {
        add_loop(search, LEAD_TRYLOCK_LOOP, thread, LOOP_SUSPECTED);
        return;
    }
    /* A mutex that was free or had another holder in any look is only contended. */
    record->contended |= !read_tried_mutex(thread, &mutex) ||
                         (record->mutex_owner && record->mutex_owner != mutex.owner);
    if (record->contended)
        return;
    record->mutex_owner = mutex.owner;

    struct thread *holder = map_get(&thread->process->by_inner_tid, mutex.owner);
    if (holder && !gets_nowhere(holder)) {
        if (holder->progress.ticking.works)
            return;
        evidence = LOOP_SUSPECTED;
    }
    struct suspicion *lead = add_loop(search, LEAD_TRYLOCK_LOOP, thread, evidence);
    if (holder && !holder->carried && !is_explained(search, holder)) {
        int64_t since = lead->since;
        add_culprit(search, lead, holder);
        lead->since = since;
    }
}

static void find_loop(struct finding_search *search, struct thread *thread)
{
    const struct endless_loop *turn = &thread->progress.loop.turn;
    enum loop_evidence reads = weigh_empty_reads(thread), loops = weigh_endless_loop(thread);

    if (loops && turn->sleeps && !turn->tries)
        loops = weigh_polling(thread, loops);
    if (reads)
        add_loop(search, LEAD_EMPTY_READS, thread, reads);
    else if (loops && turn->tries)
        find_trylock_loop(search, thread, loops);
    else if (loops && !has_busy_worker(thread->process, search->when))
        add_loop(search, turn->sleeps ? LEAD_POLLING_LOOP : LEAD_BUSY_LOOP, thread, loops);
}

void find_loops(struct finding_search *search)
{
    struct step_budget budget = { LOOP_STEPS };

    if (!search->when->watch || !search->scene->host)
        return;
    each_thread(thread, search->scene)
        follow_loop(thread, search->when, &budget);
    each_thread(thread, search->scene)
        if (!thread->carried && !thread->helper && !is_explained(search, thread))
            find_loop(search, thread);
}

void record_tried_mutexes(struct finding_search *search)
{
    list_each(lead, &search->suspicions) {
        struct thread *thread = lead->lead == LEAD_TRYLOCK_LOOP ? lead->culprits.items[0] : NULL;
        struct mutex mutex;
        if (!thread || !read_tried_mutex(thread, &mutex))
            continue;
        thread->wait = (struct wait){ .polling = true };
        wait_for_mutex(thread, thread->progress.loop.turn.tried_mutex, &mutex);
    }
    scene_assign_indexes(search->scene);
}

/* A wait on a descriptor may bring data that is not counted. */
static bool ticks_in_memory(const struct thread *thread)
{
    enum call_kind call = thread->snapshot->call.kind;

    return progress_is_ticking(&thread->progress) &&
           (call == CALL_FUTEX || call == CALL_SLEEP || call == CALL_CLOCK_SLEEP ||
            thread->snapshot->running);
}

/* If both tick, they may be taking turns. If neither does, it is a stall. */
static const struct thread *find_held_up_waiter(const struct finding_search *search,
                                                const struct resource *lock,
                                                const struct thread *holder)
{
    list_each(item, &lock->waiters) {
        const struct thread *waiter = *item;
        if (!is_explained(search, waiter) &&
            (is_still(waiter) ? ticks_in_memory(holder)
                              : ticks_in_memory(waiter) && is_still(holder)))
            return waiter;
    }
    return NULL;
}

void find_ticking_stalls(struct finding_search *search)
{
    list_each(item, &search->scene->resources) {
        struct resource *lock = *item;
        if (!wait_kind_is_lock(lock->kind) || lock->analysis.holders.count != 1)
            continue;
        struct thread *holder = holder_party(search->scene, lock->analysis.holders.items);
        const struct thread *waiter = holder ? find_held_up_waiter(search, lock, holder) : NULL;
        if (!waiter || is_explained(search, holder) || judge_turns(lock, holder) != TURNS_NONE ||
            has_busy_worker(holder->process, search->when) ||
            process_children(holder->process).count)
            continue;
        struct suspicion *lead = add_suspicion(search, VERDICT_HEALTHY, holder);
        lead->lead = LEAD_TICKING_STALL;
        lead->lock = lock;
        lead->needs_watching = lead->culprits_move = true;
        lead->since = MAX(holder->progress.ticking.worked_at, waiter->progress.ticking.worked_at);
    }
}
