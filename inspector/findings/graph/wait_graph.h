/* The scene as a graph: parties wait for resources, and those for parties or whole processes. */
#pragma once

#include "inspector/findings/graph/graph.h"
#include "inspector/model/scene.h"

enum thread_role {
    GOES_ON,
    WAITS, /* it goes on only if its resource is released */
    NEVER_GOES_ON,
    LEFT_OUT, /* it goes on, but does nothing for those who wait for its process */
};

/* Each pass builds a graph of its own, with its own idea of who can go on unaided. */
struct graph_rules {
    enum thread_role (*thread)(const struct thread *thread, const void *context);
    /* Adds the resource's edges. Returns whether it counts as released whatever they lead to. */
    bool (*resource)(struct graph *graph, const struct resource *resource, const void *context);
    const void *context;
};

struct wait_graph {
    struct graph graph;
    bool *released;
    struct thread **party_at;      /* by node, or null */
    struct resource **resource_at; /* likewise */
};

/* Builds it for this pass only, and releases all that can be. Nodes are the same in each. */
void wait_graph_init(struct wait_graph *ret, struct scene *scene, const struct graph_rules *rules);

/* The usual `resource` rule: an edge to each holder, and released if an unknown party may act. */
bool link_holders(struct graph *graph, const struct resource *resource, const void *context);

/* The node of a holder that is in the scene. One that is not goes on, and a dead one never does. */
size_t holder_node(const struct scene *scene, const struct holder *holder);

/* Nodes are numbered in this order: these two, parties, resources, and two for each process. */
enum { OUTSIDER_NODE, DEAD_NODE, FIRST_PARTY_NODE };

static inline size_t party_node(const struct thread *party)
{
    return FIRST_PARTY_NODE + party->index;
}

static inline size_t resource_node(const struct resource *resource)
{
    return FIRST_PARTY_NODE + resource->process->scene->party_count + resource->index;
}

/* It stands for any party of the process. */
static inline size_t process_node(const struct process *process)
{
    const struct scene *scene = process->scene;

    return FIRST_PARTY_NODE + scene->party_count + scene->resources.count + 2 * process->index;
}

static inline size_t count_graph_nodes(const struct scene *scene)
{
    return FIRST_PARTY_NODE + scene->party_count + scene->resources.count +
           2 * scene->processes.count;
}
