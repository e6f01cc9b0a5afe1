/* Parties that wait for each other. */
#include "inspector/findings/graph/turns.h"
#include "inspector/findings/passes.h"

static enum thread_role role_if_untimed(const struct thread *thread, const void *context)
{
    (void)context;
    return is_blocked(thread) && !thread->wait.timed ? WAITS : GOES_ON;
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
        graph_add_edge(graph, resource_node(resource),
                       holder_node(resource->process->scene, holder));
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

/* It waits as an idle thread would: for input, for an exit, or for its turn at those. */
static bool may_be_idle(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;
    const struct holder *holder = resource->analysis.holders.items;

    if (!wait_kind_is_lock(resource->kind))
        return resource->reads_input || wait_traits[resource->kind].awaits_exit;
    const struct thread *other =
        resource->analysis.holders.count == 1 ? holder_party(thread->process->scene, holder) : NULL;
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
    list_each(other, &thread->process->parties)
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
           holder_party(thread->process->scene, holders->items) == thread;
}

static void add_cycle(struct finding_search *search, const struct wait_graph *waits,
                      const struct node_numbers *knot, const struct cycle_kind *kind_of_cycle)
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
        struct thread *thread = waits->party_at[*node];
        if (waits->resource_at[*node])
            weigh_holders(&cycle, waits->resource_at[*node]);
        if (!thread)
            continue;
        if (is_explained(search, thread) || may_have_just_acquired(thread))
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
    /* find_open_cycles makes a lead of it. */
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

void find_deadlocks(struct finding_search *search)
{
    find_cycles(search, &deadlocks);
}

void find_timed_cycles(struct finding_search *search)
{
    find_cycles(search, &timed_cycles);
}

void find_open_cycles(struct finding_search *search)
{
    find_cycles(search, &open_cycles);
}

void find_near_cycles(struct finding_search *search)
{
    find_cycles(search, &near_cycles);
}
