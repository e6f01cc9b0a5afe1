/* A wait-for graph, and which of its nodes can never go on. It knows no threads or locks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/list.h"

struct node_numbers LIST_OF(size_t);

struct graph_node {
    bool needs_all;                /* of the nodes that it waits for; otherwise any one */
    struct node_numbers waits_for; /* with none, only the caller can release it */
    struct node_numbers awaited_by;
};

struct graph {
    struct arena *arena;
    struct LIST_OF(struct graph_node) nodes;
};

size_t graph_add_node(struct graph *graph, bool needs_all);
void graph_add_edge(struct graph *graph, size_t waiter, size_t awaited);

/* Takes a flag for each node, and sets it for all that the flagged ones release in turn. */
void graph_release(const struct graph *graph, bool *released);

struct knot_list LIST_OF(struct node_numbers);

/*
 * Among the nodes that are not `released`: each largest group that is strongly connected and would
 * stay stuck even if everything outside it went on. A simple cycle is listed in its order.
 */
struct knot_list graph_find_knots(const struct graph *graph, const bool *released);
