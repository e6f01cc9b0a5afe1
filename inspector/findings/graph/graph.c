#include "inspector/findings/graph/graph.h"

#include <stdint.h>
#include <sys/param.h>

size_t graph_add_node(struct graph *graph, bool needs_all)
{
    list_add(graph->arena, &graph->nodes, (struct graph_node){ .needs_all = needs_all });
    return graph->nodes.count - 1;
}

void graph_add_edge(struct graph *graph, size_t waiter, size_t awaited)
{
    list_add(graph->arena, &graph->nodes.items[waiter].waits_for, awaited);
    list_add(graph->arena, &graph->nodes.items[awaited].awaited_by, waiter);
}

/* Returns whether any node was released. With `group`, edges between groups count as released. */
static bool release(const struct graph *graph, bool *released, const size_t *group)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct graph_node *nodes = graph->nodes.items;
    size_t *missing = arena_array(&arena, graph->nodes.count, size_t);
    struct node_numbers ready = { 0 };

    for (size_t node = 0; node < graph->nodes.count; node++) {
        if (released[node])
            continue;
        missing[node] = nodes[node].needs_all ? MAX(nodes[node].waits_for.count, 1) : 1;
        list_each(other, &nodes[node].waits_for)
            if ((released[*other] || (group && group[*other] != group[node])) && missing[node] &&
                --missing[node] == 0)
                list_add(&arena, &ready, node);
    }
    for (size_t i = 0; i < ready.count; i++) {
        size_t node = ready.items[i];
        released[node] = true;
        list_each(waiter, &nodes[node].awaited_by)
            if ((!group || group[*waiter] == group[node]) && missing[*waiter] &&
                --missing[*waiter] == 0)
                list_add(&arena, &ready, *waiter);
    }
    return ready.count > 0;
}

void graph_release(const struct graph *graph, bool *released)
{
    release(graph, released, NULL);
}

/* Tarjan's search for strongly connected groups, with its own stack: a cycle may be very long. */
struct group_search {
    const struct graph *graph;
    struct arena arena;
    const bool *released;
    size_t *group;                       /* a node's is its root's number; 0 until it is known */
    size_t *number, *lowest, *next_edge; /* numbers start at 1 */
    struct node_numbers path, unassigned, visited;
};

static void enter(struct group_search *search, size_t node)
{
    list_add(&search->arena, &search->visited, node);
    search->number[node] = search->lowest[node] = search->visited.count;
    list_add(&search->arena, &search->path, node);
    list_add(&search->arena, &search->unassigned, node);
}

static void leave(struct group_search *search, size_t node)
{
    struct node_numbers *path = &search->path, *unassigned = &search->unassigned;

    if (--path->count) {
        size_t *parent = &search->lowest[path->items[path->count - 1]];
        *parent = MIN(*parent, search->lowest[node]);
    }
    while (search->lowest[node] == search->number[node] && !search->group[node])
        search->group[unassigned->items[--unassigned->count]] = search->number[node];
}

static void search_from(struct group_search *search, size_t start)
{
    enter(search, start);
    while (search->path.count) {
        size_t node = search->path.items[search->path.count - 1];
        const struct node_numbers *edges = &search->graph->nodes.items[node].waits_for;
        if (search->next_edge[node] == edges->count) {
            leave(search, node);
            continue;
        }
        size_t other = edges->items[search->next_edge[node]++];
        if (search->released[other] || search->group[other])
            continue;
        if (search->number[other])
            search->lowest[node] = MIN(search->lowest[node], search->number[other]);
        else
            enter(search, other);
    }
}

static void find_groups(struct group_search *search)
{
    size_t count = search->graph->nodes.count;

    arena_deinit(&search->arena);
    search->path = search->unassigned = search->visited = (struct node_numbers){ 0 };
    search->group = arena_array(&search->arena, 4 * count, size_t);
    search->number = search->group + count;
    search->lowest = search->number + count;
    search->next_edge = search->lowest + count;
    for (size_t node = 0; node < count; node++)
        if (!search->released[node] && !search->number[node])
            search_from(search, node);
}

struct knot_list graph_find_knots(const struct graph *graph, const bool *released)
{
    size_t count = graph->nodes.count;
    bool *out = arena_copy(graph->arena, released, count * sizeof *released);
    struct group_search search = { .graph = graph, .released = out };
    struct knot_list knots = { 0 };

    for (size_t node = 0; node < count; node++)
        out[node] |= !graph->nodes.items[node].waits_for.count;
    /* Each round is linear. More than two are needed only where any-of waits nest in cycles. */
    do
        find_groups(&search);
    while (release(graph, out, search.group));

    struct node_numbers *members = arena_array(&search.arena, count + 1, struct node_numbers);
    list_each(node, &search.visited)
        list_add(graph->arena, &members[search.group[*node]], *node);
    for (size_t group = 1; group <= count; group++)
        if (members[group].count)
            list_add(graph->arena, &knots, members[group]);
    arena_deinit(&search.arena);
    return knots;
}
