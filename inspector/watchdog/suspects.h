/* Which processes deserve a look, and which threads a stop. It reads nothing from the targets. */
#pragma once

#include "inspector/watchdog/watched_tree.h"

struct suspects {
    struct pid_list processes;
    bool fresh;        /* one of them has changed since its last look */
    bool others_fresh; /* a thread elsewhere has become still, and it may be a holder */
};

/* How long a thread must not move to count as still; 0 if no option calls for looks. */
int64_t suspects_still_limit(const struct watchdog_options *options);

/* Fills in a zeroed `ret`, from the last poll. */
void suspects_find(const struct watched_tree *tree, struct arena *arena, struct suspects *ret);

/* Call it before a look. Threads that are still now make no suspect fresh until they move. */
void suspects_note_look(struct watched_tree *tree);
/*
 * Call it after a look. Threads whose wait it showed to be harmless make no process a suspect until
 * they move.
 */
void suspects_clear_harmless(struct watched_tree *tree, const struct report *report);

struct stop_plan {
    struct pid_list processes, threads;
    uint64_t state; /* the same for as long as those threads do not move */
    bool runners;   /* some are running, and only watching can tell whether they spin */
};

/* The stops that could settle what a look in place has left open. */
void suspects_plan_stops(struct watched_tree *tree, const struct report *report,
                         struct arena *arena, struct stop_plan *ret);
