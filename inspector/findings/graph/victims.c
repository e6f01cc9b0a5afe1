/* Who is stuck behind the culprits. */
#include "inspector/findings/graph/search.h"

static enum thread_role role_as_victim(const struct thread *thread, const void *search)
{
    if (is_explained(search, thread))
        return NEVER_GOES_ON;
    return role_if_stuck(thread, NULL);
}

/* No progress comes from a lock that is the root of a finding. */
static bool link_unexplained(struct graph *graph, const struct resource *resource,
                             const void *context)
{
    const struct finding_search *search = context;

    return !search->explained[resource_node(resource)] && link_holders(graph, resource, NULL);
}

static void collect_victims(struct finding_search *search, const struct wait_graph *waits,
                            bool *seen, struct suspicion *suspicion)
{
    struct arena *arena = &search->scene->arena;
    struct node_numbers queue = { 0 };

    if (suspicion->lock)
        list_add(arena, &queue, resource_node(suspicion->lock));
    list_each(culprit, &suspicion->culprits)
        list_add(arena, &queue, party_node(*culprit));
    for (size_t i = 0; i < queue.count; i++) {
        list_each(node, &waits->graph.nodes.items[queue.items[i]].awaited_by) {
            struct thread *thread = waits->party_at[*node];
            if (waits->released[*node] || seen[*node])
                continue;
            seen[*node] = true;
            list_add(arena, &queue, *node);
            if (thread && !is_explained(search, thread)) {
                search->explained[party_node(thread)] = true;
                /* A launcher that only joins the program's main thread is not being held up. */
                if (!thread->helper || !thread->wait.resource ||
                    thread->wait.resource->kind != WAIT_JOIN)
                    list_add(arena, &suspicion->victims, thread);
            }
        }
    }
}

void find_victims(struct finding_search *search, size_t first)
{
    struct wait_graph waits;

    if (first == search->suspicions.count)
        return;
    wait_graph_init(&waits, search->scene,
                    &(struct graph_rules){ role_as_victim, link_unexplained, search });
    bool *seen = arena_array(&search->scene->arena, waits.graph.nodes.count, bool);
    for (int leads = 0; leads <= 1; leads++)
        for (size_t i = first; i < search->suspicions.count; i++)
            if ((search->suspicions.items[i].lead != LEAD_NONE) == leads)
                collect_victims(search, &waits, seen, &search->suspicions.items[i]);
}
