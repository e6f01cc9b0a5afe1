#include "inspector/findings/leads/parked.h"

#include <signal.h>
#include <sys/param.h>

#include "inspector/findings/leads/leads.h"
#include "inspector/findings/leads/purpose.h"
#include "inspector/findings/leads/stack_shape.h"

/*
 * Handlers for these are there for crashes, which a parked thread cannot have. glibc sends 32 and
 * 33 only from one thread of a process to another.
 */
static const uint64_t inert_signals =
    SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGBUS) |
    SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGSYS) | SIGNAL_BIT(32) | SIGNAL_BIT(33);

static bool has_inert_housekeeping(const struct process *process)
{
    bool inert = false;

    list_each(instance, &process->runtimes.found)
        if (instance->runtime->is_housekeeping && instance->module &&
            !(inert = instance->runtime->housekeeping_is_inert))
            return false;
    return inert;
}

/*
 * The mapping decides, since joins and std::future omit FUTEX_PRIVATE_FLAG for words that are
 * private. A page of a file that was never written to is still the file's, and so is its futex.
 */
static bool sleeps_on_private_word(const struct thread *thread)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    struct futex_wait futex;

    if (!futex_wait_from_call(&snapshot->call, &futex) || futex.timed || snapshot->running ||
        thread_is_suspended(snapshot) || !is_still(thread))
        return false;
    const struct mapping *mapping = mapping_at(&thread->process->snapshot->mappings, futex.address);
    return mapping && !mapping->shared && mapping->writable;
}

static bool all_threads_sleep(const struct process *process)
{
    list_each(item, &process->threads) {
        const struct thread *thread = *item;
        /* Any other thread that is exiting is about to wake its joiner. */
        if (!thread_is_alive(thread) && thread->snapshot->state == 'Z' && is_main_party(thread))
            continue;
        if (!sleeps_on_private_word(thread) && !(thread->helper && has_inert_housekeeping(process)))
            return false;
    }
    return true;
}

/* The kernel hands a priority-inheritance lock on when its owner exits, in whatever process. */
static bool awaits_outsider(const struct process *process)
{
    list_each(party, &process->parties) {
        if (!(*party)->wait.resource)
            continue;
        list_each(holder, &(*party)->wait.resource->analysis.holders)
            if (holder->alive && holder->pid != process->snapshot->pid)
                return true;
    }
    return false;
}

static bool is_parked_inside(struct process *process, uint64_t *signals_ret)
{
    struct host *host = process->scene->host;

    each_runtime_with(is_parked, runtime, process)
        return runtime->is_parked(process, signals_ret);
    if (!all_threads_sleep(process))
        return false;
    *signals_ret = host ? host->signals(host, process->snapshot)->caught & ~inert_signals : 0;
    return true;
}

struct parking judge_parking(struct process *process)
{
    struct host *host = process->scene->host;
    struct parking parking = { 0 };

    if (!process->space || !is_parked_inside(process, &parking.signals) || awaits_outsider(process))
        return (struct parking){ .kind = PARKED_NOT };
    if (!host)
        return (struct parking){ .kind = PARKED_MAYBE };
    if (!host->is_isolated || host->signals(host, process->snapshot)->has_timer ||
        !host->is_isolated(host, process->snapshot))
        return (struct parking){ .kind = PARKED_NOT };
    parking.kind = parking.signals ? PARKED_UNTIL_SIGNAL : PARKED_FOR_GOOD;
    return parking;
}

/* Whether a handler could be meant to end this wait. */
static bool may_await_handler(const struct thread *party, uint64_t signals)
{
    enum wait_kind kind = party->wait.resource->kind;

    if (party->wait.purpose)
        return party->wait.purpose == AWAITS_WORK && is_main_party(party);
    /* An interpreter catches SIGINT whether or not its program has a use for it. */
    if (runs_managed_code(party->process))
        return is_main_party(party) || signals != SIGNAL_BIT(SIGINT);
    /* sem_post is the one wake that a handler may call, but programs do notify main from them. */
    return kind == WAIT_SEMAPHORE ||
           (is_main_party(party) &&
            (waits_at_top_level(party) || judge_purpose(party) == AWAITS_WORK));
}

/* Whether the process has been built to do nothing until it is sent one of `signals`. */
static bool awaits_signals_on_purpose(const struct process *process, uint64_t signals)
{
    list_each(party, &process->parties)
        if (is_sleeper(*party) && may_await_handler(*party, signals))
            return true;
    return false;
}

bool has_explained_party(const struct finding_search *search, const struct process *process)
{
    list_each(party, &process->parties)
        if (is_explained(search, *party))
            return true;
    return false;
}

struct suspicion *add_parked_suspicion(struct finding_search *search, enum verdict kind,
                                       const struct thread_list *culprits)
{
    struct suspicion *suspicion = add_suspicion(search, kind, culprits->items[0]);

    for (size_t i = 1; i < culprits->count; i++)
        add_culprit(search, suspicion, culprits->items[i]);
    list_each(party, &culprits->items[0]->process->parties)
        if (!(*party)->helper)
            suspicion->since = MAX(suspicion->since, (*party)->progress.since);
    suspicion->needs_watching = suspicion->all_parked = true;
    return suspicion;
}

void find_parked_leads(struct finding_search *search)
{
    list_each(item, &search->scene->processes) {
        struct process *process = *item;
        if (has_explained_party(search, process))
            continue;
        struct parking parking = judge_parking(process);
        if ((parking.kind != PARKED_UNTIL_SIGNAL && parking.kind != PARKED_MAYBE) ||
            awaits_signals_on_purpose(process, parking.signals))
            continue;
        struct thread_list sleepers = choose_sleepers(process);
        if (!sleepers.count)
            continue;
        struct suspicion *lead = add_parked_suspicion(search, VERDICT_HEALTHY, &sleepers);
        lead->lead = LEAD_PARKED;
        lead->waking_signals = parking.signals;
    }
}
