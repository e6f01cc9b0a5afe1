/* The scene as a graph: threads wait for resources, and those for threads or whole processes. */
#pragma once

#include "inspector/findings/graph.h"
#include "inspector/model/scene.h"

/* What a question about the scene takes to be able to go on by itself. */
struct graph_rules {
    enum thread_role {
        GOES_ON,
        WAITS,
        NEVER_GOES_ON,
        LEFT_OUT
    } (*thread)(const struct thread *thread, const void *context);
    /* Adds the resource's edges. Returns whether it counts as released whatever they lead to. */
    bool (*resource)(struct graph *graph, const struct resource *resource, const void *context);
    const void *context;
};

struct wait_graph {
    struct graph graph;
    bool *released;
    struct thread **thread_at;     /* by node, or null */
    struct resource **resource_at; /* likewise */
};

/* Builds it in the scene's arena, and releases all that can be. Nodes are the same in each. */
void wait_graph_init(struct wait_graph *ret, struct scene *scene, const struct graph_rules *rules);

/* The usual `resource` rule: an edge to each holder, and released if an unknown party may act. */
bool link_holders(struct graph *graph, const struct resource *resource, const void *context);

/* The node of a holder that is in the scene. One that is not goes on, and a dead one never does. */
size_t holder_node(const struct scene *scene, const struct report_holder *holder);
enum { OUTSIDER_NODE, DEAD_NODE };
