/* Which processes deserve a look, and which threads a stop: decided from the pulse, at no cost. */
#pragma once

#include "inspector/watchdog/watched_tree.h"

struct suspects {
    struct pid_list processes;
    bool fresh;        /* one of them has changed since its last look */
    bool others_fresh; /* a thread elsewhere has come to a stand, and it may be a holder */
};

/* How long a thread must stand before it is looked at; 0 if no option calls for looks. */
int64_t suspects_patience(const struct watchdog_options *options);

void suspects_find(const struct watched_tree *tree, struct arena *arena, struct suspects *ret);

/* Before a look: the threads that stand now are fresh no more. */
void suspects_note_look(struct watched_tree *tree);
/* After it: those with a harmless wait are suspect no more, until they move. */
void suspects_clear_harmless(struct watched_tree *tree, const struct report *report);

struct stop_plan {
    struct pid_list processes, threads;
    uint64_t state; /* the same for as long as those threads do not move */
    bool runners;   /* some are running, and only watching can tell whether they spin */
};

/* The stops that could settle what a look in place has left open. */
void suspects_plan_stops(struct watched_tree *tree, const struct report *report,
                         struct arena *arena, struct stop_plan *ret);
