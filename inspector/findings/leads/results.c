/* Parties that wait for a result, while nobody seems to be working on it. */
#include <sys/param.h>

#include "base/clock.h"
#include "inspector/findings/leads/leads.h"
#include "inspector/findings/leads/purpose.h"
#include "inspector/findings/progress/progress.h"

/* More than this many from one process would push the best off the first screen. */
enum { MOST_LEADS = 3 };
/* In a server that is at work, a request that has taken this long has outlasted most clients. */
static const int64_t overdue = 60 * SECOND;

int64_t time_waited(const struct thread *party, const struct look_time *when)
{
    const struct thread_snapshot *snapshot = party->snapshot;

    return when->now - (snapshot->idle_known ? MIN(snapshot->idle_since, party->progress.since)
                                             : party->progress.since);
}

/* A timer's thread that one look happens to catch awake is not. */
static bool is_at_work(const struct thread *thread, const struct look_time *when)
{
    const struct thread_snapshot *snapshot = thread->snapshot;

    return !thread->helper && is_busy(thread, when) && !progress_is_ticking(&thread->progress) &&
           (when->first || snapshot->starved ||
            snapshot->run_time - thread->progress.first_run_time > (uint64_t)MILLISECOND);
}

static bool has_work_under_way(const struct process *process, const struct look_time *when)
{
    each_thread(thread, process->scene)
        if (is_at_work(thread, when) && is_at_or_below(thread->process, process))
            return true;
    return false;
}

/* It, or a command that it waits for, does more than tick. A download needs next to no CPU. */
static bool advances(const struct thread *waker)
{
    if (waker->progress.ticking.works)
        return true;
    if (!waker->wait.resource || !wait_traits[waker->wait.resource->kind].may_await_children)
        return false;
    each_thread(thread, waker->process->scene)
        if (thread->progress.ticking.works && thread->process != waker->process &&
            is_at_or_below(thread->process, waker->process))
            return true;
    return false;
}

static bool has_advancing_waker(const struct thread *party)
{
    list_each(holder, &party->wait.resource->analysis.wakers) {
        const struct thread *waker = holder_party(party->process->scene, holder);
        if (waker && advances(waker))
            return true;
    }
    return false;
}

static bool serves_clients(const struct process *process)
{
    list_each(thread, &process->threads)
        if ((*thread)->wait.resource && (*thread)->wait.resource->serves_clients)
            return true;
    return false;
}

static bool is_overdue_request(const struct thread *party, const struct look_time *when)
{
    return serves_clients(party->process) && time_waited(party, when) >= overdue;
}

/* A hang, or that the whole process is parked, says more than any of these leads would. */
static bool has_better_account(const struct finding_search *search, const struct process *process)
{
    list_each(suspicion, &search->suspicions)
        if ((verdict_is_hang(suspicion->kind) || suspicion->all_parked) &&
            suspicion->culprits.items[0]->process == process)
            return true;
    return false;
}

/* The party itself, or the one that it joins if that has no wake-up to come either. */
static struct thread *follow_join(const struct finding_search *search, struct thread *party)
{
    const struct holder_list *holders = &party->wait.resource->analysis.holders;
    struct thread *joined =
        holders->count == 1 ? holder_party(search->scene, holders->items) : NULL;

    return joined && is_blocked(joined) && is_still(joined) && !joined->wait.timed ? joined : party;
}

/* Parties with one stack, who wait for the same kind of result. */
struct waiting_group {
    struct thread_list members;
    enum wait_purpose purpose;
    enum { RANK_MID_JOB, RANK_MAIN, RANK_OTHER, RANK_COUNT } rank;
};

struct group_list LIST_OF(struct waiting_group *);

/* A job that is stuck comes before the main thread, which probably waits for that job. */
static struct group_list group_result_waiters(const struct finding_search *search,
                                              const struct process *process)
{
    struct arena *arena = &search->scene->arena;
    struct group_list groups = { 0 };
    struct map by_stack = { 0 };

    list_each(item, &process->parties) {
        struct thread *party = *item;
        if (!is_blocked(party) || !is_still(party) || is_explained(search, party) ||
            thread_is_suspended(party->snapshot))
            continue;
        uint64_t key = hash_word(thread_stack_key(party), party->wait.purpose);
        struct waiting_group *group = map_get(&by_stack, key);
        if (!group) {
            group = arena_new(arena, struct waiting_group);
            map_put(arena, &by_stack, key, group);
            group->purpose = judge_purpose(party);
            if (group->purpose != AWAITS_RESULT)
                continue;
            group->rank = is_main_party(party)                                 ? RANK_MAIN
                          : party->task || party->managed || is_mid_job(party) ? RANK_MID_JOB
                                                                               : RANK_OTHER;
            list_add(arena, &groups, group);
        }
        if (group->purpose == AWAITS_RESULT)
            list_add(arena, &group->members, party);
    }
    return groups;
}

/* Of the members that have waited for at least `least`. False if there are none. */
static bool add_lead(struct finding_search *search, const struct waiting_group *group,
                     int64_t least)
{
    struct suspicion lead = {
        .lead = LEAD_RESULT, .needs_watching = true, .since = INT64_MIN, .waited = INT64_MAX
    };

    list_each(member, &group->members) {
        struct thread *culprit = follow_join(search, *member);
        if (is_explained(search, culprit) || time_waited(*member, search->when) < least ||
            (has_advancing_waker(culprit) && !is_overdue_request(culprit, search->when)))
            continue;
        add_culprit(search, &lead, culprit);
        lead.since = MAX(lead.since, (*member)->progress.since);
        lead.waited = MIN(lead.waited, time_waited(culprit, search->when));
    }
    if (lead.culprits.count)
        list_add(&search->scene->arena, &search->suspicions, lead);
    return lead.culprits.count;
}

void find_result_waits(struct finding_search *search)
{
    list_each(process, &search->scene->processes) {
        if (has_better_account(search, *process))
            continue;
        struct group_list groups = group_result_waiters(search, *process);
        bool working = groups.count && has_work_under_way(*process, search->when);
        size_t added = 0;
        if (working && !serves_clients(*process))
            continue;
        for (unsigned rank = 0; rank < RANK_COUNT; rank++)
            list_each(group, &groups)
                if ((*group)->rank == rank && added < MOST_LEADS && !(working && rank == RANK_MAIN))
                    added += add_lead(search, *group, working ? overdue : 0);
    }
}
