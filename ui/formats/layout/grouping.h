/* Which threads and processes are alike, and in what order they are shown. */
#pragma once

#include "ui/formats/layout/overview.h"

/* These fill in an overview's `groups` and `places`. */
void group_threads(struct overview *overview);
void group_processes(struct overview *overview);

/* A group of one. It points at `*node`. */
struct group group_of_one(struct node **node);
/* A group of one or more threads that are known to be alike. */
struct group group_of(struct arena *arena, const struct overview *overview,
                      const struct node_list *nodes);

/* The processes of `nodes`: "ranks 0-2, 4-63", "pids 7, 9" or "alpha:7, beta:9". */
const char *name_processes(struct arena *arena, const struct overview *overview,
                           const struct node_list *nodes);
