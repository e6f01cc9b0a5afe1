/* A group of threads and its stack, in three parts that follow one another. */
#pragma once

#include "ui/formats/layout/overview.h"
#include "ui/formats/layout/page.h"

struct stack_options {
    bool fold_recursion, fold_library;
    bool whole_names; /* otherwise a long one loses the arguments of its templates */
    size_t width;     /* of the screen, which the columns then try to fit; 0 if there is none */
};

/* One line that names the threads, at most `most_named` of them. */
void add_group_title(struct page *page, const struct overview *overview, const struct group *group,
                     size_t most_named);
/* What they wait for, and their system call. */
void add_group_state(struct page *page, const struct overview *overview, const struct group *group);
/* The frames with the thread's arguments, why they stop short, and the kernel's frames. */
void add_stack(struct page *page, const struct node *node, const struct stack_options *options);

/* How much of an `unnamed_reason` goes beside each frame. The notes give the whole, once. */
size_t brief_reason_length(const char *reason);
