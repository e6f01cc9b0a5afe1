/* Sentences about threads and what they wait for. */
#pragma once

#include "ui/formats/layout/overview.h"
#include "ui/formats/layout/page.h"

/* "creator (4831)", "process 77 (cat)" or "thread 4831, which is gone" */
const char *holder_label(struct arena *arena, const struct overview *overview,
                         const struct node *waiter, const struct report_holder *holder);

/* "40 threads", "2 tasks" or "1 thread and 2 tasks" */
const char *count_nodes(struct arena *arena, const struct node_list *nodes);

/* "creator (4831)", "40 threads (leaver0, leaver1, ...)" or "40 threads (db 4831, 4832, ...)" */
const char *crowd_label(struct arena *arena, const struct node_list *nodes);

/* The title of their processes, which hash_title() must take for equal; null if they have none. */
const char *title_words(struct arena *arena, const struct node_list *nodes);

/* For a thread that waits for nothing: "running", "stopped". */
const char *state_words(char state);

/* "waits for mutex log_lock", "spins" or "is running", for `count` threads that do as `node`. */
const char *activity_words(struct arena *arena, const struct node *node, size_t count);

/* Appends those words, and then who holds the thing. */
void add_activity(struct page *page, const struct overview *overview, const struct node *node,
                  size_t count);

/* A line for each lock that it has, with where it was taken. */
void add_holds(struct page *page, const struct node *node, size_t indent);

/* Whole lines on a wait: the fields beside its lock, how holders are known, and who would end it.
 */
void add_evidence(struct page *page, const struct overview *overview, const struct node *node,
                  size_t indent);

/* "idle for 14m or more", or null if that is unknown or too short to matter. */
const char *idle_words(struct arena *arena, double seconds);

enum style verdict_style(enum verdict verdict);
