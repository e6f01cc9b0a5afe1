/* Threads that do the same, told in a line or two. */
#pragma once

#include "ui/formats/layout/overview.h"
#include "ui/formats/layout/page.h"

struct crowd_list LIST_OF(struct node_list *);

/* Splits `nodes` by their keys, and keeps their order. */
struct crowd_list split_into_crowds(struct arena *arena, const struct node_list *nodes,
                                    uint64_t (*key_of)(const struct node *));

/* As add_activity(), but where their waits differ it says that it speaks of the first. */
void add_crowd_activity(struct page *page, const struct overview *overview,
                        const struct node_list *crowd);

/* A line with their place in the code, if they share one, and for how long they have been idle. */
void add_whereabouts(struct page *page, const struct node_list *crowd, size_t indent);

/* A line with their process, or processes. */
void add_crowd_processes(struct page *page, const struct overview *overview,
                         const struct node_list *crowd, size_t indent);

/* What the threads outside findings and leads are doing, in a few lines. `heading` may be null. */
void add_occupations(struct page *page, const struct overview *overview, const char *heading);
