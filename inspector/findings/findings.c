#include "inspector/findings/findings.h"

#include <sys/param.h>

#include "inspector/findings/stalls.h"
#include "inspector/findings/turns.h"
#include "inspector/findings/wait_graph.h"

static bool is_still(const struct thread *thread)
{
    return thread->progress.activity == ACTIVITY_STILL;
}

static bool is_blocked(const struct thread *thread)
{
    return thread->wait.resource && (thread->wait.polling || !thread->snapshot->running);
}

struct suspicion *add_suspicion(struct finding_search *search, enum verdict kind,
                                struct thread *culprit)
{
    struct suspicion *suspicion = list_add(
        &search->scene->arena, &search->suspicions,
        (struct suspicion){ .kind = kind, .confidence = CONFIDENCE_PROVEN, .since = INT64_MIN });

    add_culprit(search, suspicion, culprit);
    return suspicion;
}

void add_culprit(struct finding_search *search, struct suspicion *suspicion, struct thread *culprit)
{
    list_add(&search->scene->arena, &suspicion->culprits, culprit);
    suspicion->since = MAX(suspicion->since, culprit->progress.since);
    culprit->accounted_for = true;
}

void weigh_holders(struct suspicion *suspicion, const struct resource *resource)
{
    list_each(holder, &resource->analysis.holders)
        suspicion->confidence = MIN(suspicion->confidence, holder->confidence);
    suspicion->needs_watching |=
        resource->analysis.may_change || suspicion->confidence != CONFIDENCE_PROVEN;
}

/* Cycles */

static enum thread_role role_if_untimed(const struct thread *thread, const void *context)
{
    (void)context;
    return is_blocked(thread) && !thread->wait.timed ? WAITS : GOES_ON;
}

/* Two idle peers that each listen for the other, with a timeout, are no stall. */
static enum thread_role role_if_stuck(const struct thread *thread, const void *context)
{
    (void)context;
    return is_blocked(thread) && is_still(thread) &&
                   !(thread->wait.timed && thread->wait.resource->reads_input)
               ? WAITS
               : GOES_ON;
}

/* As if the blocked threads that do not wait for another process would never do anything again. */
static enum thread_role role_without_bystanders(const struct thread *thread, const void *context)
{
    const struct resource *resource = thread->wait.resource;

    if (is_blocked(thread) &&
        (!resource->analysis.may_change || !resource->analysis.holders.count ||
         resource->analysis.unknown_party))
        return LEFT_OUT;
    return role_if_stuck(thread, context);
}

/* As if a candidate held the lock, where only a running thread stands against that. */
static bool link_likely_holders(struct graph *graph, const struct resource *resource,
                                const void *context)
{
    if (!resource->analysis.holder_doubted)
        return link_holders(graph, resource, context);
    list_each(holder, &resource->analysis.candidates)
        graph_add_edge(graph, resource->node, holder_node(resource->process->scene, holder));
    return false;
}

/* Which waits a search for cycles counts, and what it calls a cycle that it finds. */
struct cycle_kind {
    struct graph_rules rules;
    enum verdict kind;
    enum lead_kind lead;
    bool without_bystanders;
};

static const struct cycle_kind deadlocks = { { role_if_untimed, link_holders, NULL },
                                             .kind = VERDICT_DEADLOCK };
static const struct cycle_kind timed_cycles = { { role_if_stuck, link_holders, NULL },
                                                .kind = VERDICT_STALLED };
static const struct cycle_kind open_cycles = { { role_if_stuck, link_likely_holders, NULL },
                                               .lead = LEAD_CYCLE };
static const struct cycle_kind near_cycles = { { role_without_bystanders, link_holders, NULL },
                                               .lead = LEAD_CYCLE,
                                               .without_bystanders = true };

/* It waits as a thread with nothing to do would: for input, for an exit, or for its turn at those.
 */
static bool may_be_idle(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;
    const struct report_holder *holder = resource->analysis.holders.items;

    if (!wait_kind_is_lock(resource->kind))
        return resource->reads_input || wait_traits[resource->kind].awaits_exit;
    const struct thread *other =
        resource->analysis.holders.count == 1
            ? scene_thread(thread->process->scene, holder->pid, holder->tid)
            : NULL;
    return other && judge_turns(resource, other) == TURNS_IDLE;
}

/* With no wait for input in it, as when threads join each other, no work can come into a cycle. */
static bool is_idle_cycle(const struct thread_list *cycle)
{
    const struct resource *checked = NULL;
    bool takes_input = false;

    list_each(thread, cycle) {
        if ((*thread)->wait.resource != checked && !may_be_idle(*thread))
            return false;
        checked = (*thread)->wait.resource;
        takes_input |= checked->reads_input;
    }
    return takes_input;
}

/* A thread may wait for a plain mutex of its own on purpose, for another to unlock. */
static bool might_be_semaphore(const struct suspicion *cycle)
{
    const struct thread *thread = cycle->culprits.count == 1 ? cycle->culprits.items[0] : NULL;

    if (!thread || !thread->wait.resource->plain_mutex)
        return false;
    list_each(other, &thread->process->threads)
        if (thread_is_alive(*other) && !(*other)->helper &&
            (*other)->wait.resource != thread->wait.resource)
            return true;
    return false;
}

/* One that polls may have got the lock between our reading of it and of the lock's owner. */
static bool may_have_just_acquired(const struct thread *thread)
{
    const struct holder_list *holders = &thread->wait.resource->analysis.holders;

    return thread->progress.poll_sleeps && thread->progress.poll_looks < 2 && holders->count == 1 &&
           holders->items[0].tid == thread->tid;
}

static void add_cycle(struct finding_search *search, const struct wait_graph *waits,
                      const struct node_list *knot, const struct cycle_kind *kind_of_cycle)
{
    struct suspicion cycle = { .kind = kind_of_cycle->kind,
                               .lead = kind_of_cycle->lead,
                               .confidence = CONFIDENCE_PROVEN,
                               .needs_watching = kind_of_cycle->kind != VERDICT_DEADLOCK,
                               .since = INT64_MIN,
                               .is_cycle = true };
    struct thread_list members = { 0 };
    bool anyone_works = false, main_awaits_exit = false;

    list_each(node, knot) {
        struct thread *thread = waits->thread_at[*node];
        if (waits->resource_at[*node])
            weigh_holders(&cycle, waits->resource_at[*node]);
        if (!thread)
            continue;
        if (thread->accounted_for || may_have_just_acquired(thread))
            return;
        list_add(&search->scene->arena, &members, thread);
        main_awaits_exit |=
            thread->tid == thread->process->snapshot->pid && !thread->wait.resource->reads_input;
        anyone_works |= thread->progress.activity == ACTIVITY_WORKING;
    }
    if (!members.count || (anyone_works && cycle.needs_watching))
        return;

    bool idle = is_idle_cycle(&members);
    cycle.way_out = find_way_out(&members, idle);
    bool may_be_healthy = idle && cycle.way_out.kind == WAY_OUT_USUAL;
    /* It is left for `open_cycles`. */
    if (may_be_healthy && !kind_of_cycle->lead)
        return;
    if (kind_of_cycle->without_bystanders) {
        /* A server that keeps an idle helper, and a thread to reap it, has such a cycle. */
        if (may_be_healthy || (idle && !main_awaits_exit))
            return;
        cycle.way_out = (struct way_out){ 0 };
    }
    list_each(thread, &members)
        add_culprit(search, &cycle, *thread);
    if (cycle.way_out.kind)
        cycle.confidence = CONFIDENCE_INFERRED;
    if (might_be_semaphore(&cycle)) {
        cycle.confidence = CONFIDENCE_INFERRED;
        cycle.needs_watching = true;
    }
    if (!anyone_works || !cycle.needs_watching)
        list_add(&search->scene->arena, &search->suspicions, cycle);
}

static void find_cycles(struct finding_search *search, const struct cycle_kind *kind_of_cycle)
{
    struct wait_graph waits;

    wait_graph_init(&waits, search->scene, &kind_of_cycle->rules);
    struct knot_list knots = graph_find_knots(&waits.graph, waits.released);
    list_each(knot, &knots)
        add_cycle(search, &waits, knot, kind_of_cycle);
}

/* Dead holders */

static struct thread *first_untimed_waiter(const struct resource *resource)
{
    list_each(thread, &resource->waiters)
        if (!(*thread)->wait.timed && !(*thread)->accounted_for && is_blocked(*thread))
            return *thread;
    return NULL;
}

static void find_abandoned(struct finding_search *search)
{
    list_each(item, &search->scene->resources) {
        struct resource *lock = *item;
        struct thread *waiter = first_untimed_waiter(lock);
        if (lock->analysis.holders.count != 1 || lock->analysis.holders.items[0].alive || !waiter)
            continue;
        struct suspicion weighed = { .confidence = CONFIDENCE_PROVEN };
        weigh_holders(&weighed, lock);
        if (weighed.needs_watching && !is_still(waiter))
            continue;
        struct suspicion *suspicion = add_suspicion(search, VERDICT_ABANDONED, waiter);
        weigh_holders(suspicion, lock);
        suspicion->lock = lock;
        suspicion->holder_unknown = lock->at_root = true;
        suspicion->way_out = find_way_out(&suspicion->culprits, false);
        if (suspicion->way_out.kind)
            suspicion->confidence = CONFIDENCE_INFERRED;
    }
}

/* Victims */

static enum thread_role role_as_victim(const struct thread *thread, const void *context)
{
    (void)context;
    if (thread->accounted_for)
        return NEVER_GOES_ON;
    return role_if_stuck(thread, NULL);
}

static bool link_as_trap(struct graph *graph, const struct resource *resource, const void *context)
{
    return !resource->at_root && link_holders(graph, resource, context);
}

static void collect_victims(struct finding_search *search, const struct wait_graph *waits,
                            bool *seen, struct suspicion *suspicion)
{
    struct arena *arena = &search->scene->arena;
    struct node_list queue = { 0 };

    if (suspicion->lock)
        list_add(arena, &queue, suspicion->lock->node);
    list_each(culprit, &suspicion->culprits)
        list_add(arena, &queue, (*culprit)->node);
    for (size_t i = 0; i < queue.count; i++) {
        list_each(node, &waits->graph.nodes.items[queue.items[i]].awaited_by) {
            struct thread *thread = waits->thread_at[*node];
            if (waits->released[*node] || seen[*node])
                continue;
            seen[*node] = true;
            list_add(arena, &queue, *node);
            if (thread && !thread->accounted_for) {
                thread->accounted_for = true;
                list_add(arena, &suspicion->victims, thread);
            }
        }
    }
}

/* For the suspicions from `first` on. A victim of several goes to the strongest. */
static void find_victims(struct finding_search *search, size_t first)
{
    struct wait_graph waits;

    if (first == search->suspicions.count)
        return;
    wait_graph_init(&waits, search->scene,
                    &(struct graph_rules){ role_as_victim, link_as_trap, NULL });
    bool *seen = arena_array(&search->scene->arena, waits.graph.nodes.count, bool);
    for (int leads = 0; leads <= 1; leads++)
        for (size_t i = first; i < search->suspicions.count; i++)
            if ((search->suspicions.items[i].lead != LEAD_NONE) == leads)
                collect_victims(search, &waits, seen, &search->suspicions.items[i]);
}

/* Spins and sleep */

static void find_spinners(struct finding_search *search)
{
    each_thread(thread, search->scene) {
        /* One that spins for a lock whose holder works is only waiting its turn. */
        if (thread->accounted_for || !thread->progress.spins || thread->progress.saw_holder)
            continue;
        struct suspicion *suspicion = add_suspicion(search, VERDICT_SPINNING, thread);
        suspicion->confidence = CONFIDENCE_INFERRED;
        suspicion->needs_watching = true;
    }
}

static bool sleeps_for_good(const struct thread *thread)
{
    bool stopped = thread_is_suspended(thread->snapshot);

    return is_still(thread) && (stopped || (is_blocked(thread) && !thread->wait.timed));
}

/* Its culprits are the threads that wait for nobody in particular, since the rest wait for them. */
static void find_sleep(struct finding_search *search)
{
    struct suspicion sleep = { .kind = VERDICT_ASLEEP,
                               .confidence = CONFIDENCE_PROVEN,
                               .needs_watching = true,
                               .since = INT64_MIN };

    each_thread(thread, search->scene)
        if (thread_is_alive(thread) && !thread->helper && !sleeps_for_good(thread))
            return;
    each_thread(thread, search->scene) {
        if (!thread_is_alive(thread) || thread->helper)
            continue;
        bool waits_for_someone = thread->wait.resource &&
                                 thread->wait.resource->analysis.holders.count &&
                                 !thread->wait.resource->analysis.unknown_party;
        list_add(&search->scene->arena, waits_for_someone ? &sleep.victims : &sleep.culprits,
                 thread);
        sleep.since = MAX(sleep.since, thread->progress.since);
    }
    if (sleep.culprits.count)
        list_add(&search->scene->arena, &search->suspicions, sleep);
}

static bool has_finding(const struct suspicion_list *suspicions)
{
    list_each(suspicion, suspicions)
        if (!suspicion->lead)
            return true;
    return false;
}

static bool includes_target(const struct thread_list *threads)
{
    list_each(thread, threads)
        if ((*thread)->process->target)
            return true;
    return false;
}

struct suspicion_list find_suspicions(struct scene *scene, const struct look_time *when)
{
    struct finding_search search = { .scene = scene, .when = when };
    struct suspicion_list relevant = { 0 };

    each_thread(thread, scene)
        thread->accounted_for = false;
    find_cycles(&search, &deadlocks);
    find_abandoned(&search);
    find_victims(&search, 0);

    size_t first = search.suspicions.count;
    find_cycles(&search, &timed_cycles);
    find_victims(&search, first);

    for (int last_resort = 0; last_resort <= 1; last_resort++) {
        first = search.suspicions.count;
        find_stalls(&search, last_resort);
        find_victims(&search, first);
    }

    first = search.suspicions.count;
    find_spinners(&search);
    find_victims(&search, first);
    if (!has_finding(&search.suspicions))
        find_sleep(&search);
    find_cycles(&search, &open_cycles);
    find_cycles(&search, &near_cycles);

    list_each(suspicion, &search.suspicions)
        if (includes_target(&suspicion->culprits) || includes_target(&suspicion->victims))
            list_add(&scene->arena, &relevant, *suspicion);
    return relevant;
}
