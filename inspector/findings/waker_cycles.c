/*
 * Cycles in which a wait that has no owner points at its wakers. A waker that was found need not be
 * the only one, so these are leads, unless the waits are for tasks queued behind the waiters.
 */
#include "inspector/findings/graph/turns.h"
#include "inspector/findings/passes.h"

static enum thread_role role_if_parked(const struct thread *thread, const void *context)
{
    (void)context;
    return is_blocked(thread) && is_still(thread) && !thread->wait.timed ? WAITS : GOES_ON;
}

static bool depends_on_wakers(const struct resource *resource)
{
    return resource->analysis.wakers.count && !resource->analysis.holders.count;
}

static bool link_wakers(struct graph *graph, const struct resource *resource, const void *context)
{
    const struct scene *scene = resource->process->scene;
    bool linked = resource->analysis.queued_behind.count;

    if (!depends_on_wakers(resource))
        return link_holders(graph, resource, context);
    list_each(worker, &resource->analysis.queued_behind)
        graph_add_edge(graph, resource_node(resource), party_node(*worker));
    list_each(waker, &resource->analysis.wakers) {
        const struct thread *party = holder_party(scene, waker);
        /* Idle workers pass the wake-up on to each other, which would make every pool a cycle. */
        if (party && party->wait.resource == resource)
            continue;
        graph_add_edge(graph, resource_node(resource), holder_node(scene, waker));
        linked = true;
    }
    return !linked;
}

/* The parties of a knot. Empty if an earlier pass has explained one, or if no waker is part of it.
 */
static struct thread_list list_members(struct finding_search *search,
                                       const struct wait_graph *waits,
                                       const struct node_numbers *knot)
{
    struct thread_list members = { 0 };
    bool has_waker = false;

    list_each(node, knot) {
        struct thread *party = waits->party_at[*node];
        if (!party)
            continue;
        if (is_explained(search, party))
            return (struct thread_list){ 0 };
        has_waker |= depends_on_wakers(party->wait.resource);
        list_add(&search->scene->arena, &members, party);
    }
    return has_waker ? members : (struct thread_list){ 0 };
}

static void add_starved_pool(struct finding_search *search, const struct thread_list *members)
{
    const struct resource *first = NULL;
    bool doubted = false;

    list_each(party, members) {
        const struct resource *awaited = (*party)->wait.resource;
        if (!first && awaited->analysis.queued_behind.count)
            first = awaited;
        doubted |= awaited->analysis.wakers_doubted;
    }
    if (!first)
        return;

    struct suspicion pool = { .kind = doubted ? 0 : VERDICT_STALLED,
                              .lead = doubted ? LEAD_STARVED_POOL : LEAD_NONE,
                              .confidence = CONFIDENCE_INFERRED,
                              .needs_watching = true,
                              .since = INT64_MIN,
                              .is_starved_pool = true };
    list_each(worker, &first->analysis.queued_behind)
        add_culprit(search, &pool, *worker);
    list_add(&search->scene->arena, &search->suspicions, pool);
}

/* Stages that feed each other form a cycle when they are idle too, with all their queues empty. */
static bool cannot_be_idle(const struct resource *resource, bool wakers_doubted)
{
    if (!wait_kind_is_lock(resource->kind))
        return resource->analysis.never_idle ||
               (wait_traits[resource->kind].awaits_exit && !wakers_doubted);
    /* Workers may take a lock in turn, to wait for work under it. */
    list_each(holder, &resource->analysis.holders) {
        const struct thread *party = holder_party(resource->process->scene, holder);
        if (party && judge_turns(resource, party) == TURNS_NONE)
            return true;
    }
    return false;
}

static void add_waker_cycle(struct finding_search *search, const struct thread_list *members)
{
    struct suspicion cycle = { .lead = LEAD_WAKER_CYCLE,
                               .needs_watching = true,
                               .since = INT64_MIN };
    size_t first = 0;
    bool suspect = false, doubted = false;

    list_each(party, members)
        doubted |= (*party)->wait.resource->analysis.wakers_doubted;
    list_each(party, members)
        suspect = suspect || cannot_be_idle((*party)->wait.resource, doubted);
    if (!suspect)
        return;
    while (!depends_on_wakers(members->items[first]->wait.resource))
        first++;
    for (size_t i = 0; i < members->count; i++)
        add_culprit(search, &cycle, members->items[(first + i) % members->count]);
    list_add(&search->scene->arena, &search->suspicions, cycle);
}

static void find_knots(struct finding_search *search,
                       void (*add)(struct finding_search *, const struct thread_list *members))
{
    struct wait_graph waits;
    bool any_waker = false;

    list_each(resource, &search->scene->resources)
        any_waker |= depends_on_wakers(*resource);
    if (!any_waker)
        return;
    wait_graph_init(&waits, search->scene,
                    &(struct graph_rules){ role_if_parked, link_wakers, NULL });
    struct knot_list knots = graph_find_knots(&waits.graph, waits.released);
    list_each(knot, &knots) {
        struct thread_list members = list_members(search, &waits, knot);
        if (members.count)
            add(search, &members);
    }
}

void find_starved_pools(struct finding_search *search)
{
    find_knots(search, add_starved_pool);
}

void find_waker_cycles(struct finding_search *search)
{
    find_knots(search, add_waker_cycle);
}
