/* Who waits for whom, laid out as trees that hang from the culprits. */
#pragma once

#include "ui/formats/layout/overview.h"

/* A thread, a crowd of threads that hold nothing and wait alike, or a holder that is no thread. */
struct vertex {
    struct node_list nodes; /* empty for the last kind */
    const char *label;
    const char *activity, *place; /* "waits for mutex a" and "in f at a.c:3"; either may be null */
    struct LIST_OF(struct edge) edges;
    struct LIST_OF(struct vertex *) waiters;
    bool culprit, in_cycle;

    size_t index, depth;
    struct vertex *parent; /* in the tree; null for a root */
    bool last_child, placed;
};

struct edge {
    struct vertex *holder;
    bool in_cycle, inferred;
    bool wakes; /* `holder` holds nothing, but would end the wait if it could go on */
};

struct wait_tree {
    struct LIST_OF(struct vertex *) vertices; /* each root, followed by its tree, depth first */
    struct vertex **of_node;                  /* by overview_index(); null if it is not drawn */
};

/* It lives in the overview's arena. Of reports that repeat a finding, only the first is drawn. */
struct wait_tree wait_tree_build(struct overview *overview);
