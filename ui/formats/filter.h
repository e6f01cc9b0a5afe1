/* The groups of an overview that a report shows, once the filter and --no-group are applied. */
#pragma once

#include "ui/formats/format.h"
#include "ui/formats/layout/overview.h"

struct shown {
    struct LIST_OF(struct group) groups;
    size_t hidden_count; /* threads that the filter left out */
};

struct shown select_groups(struct overview *overview, const struct render_options *options);

/* Whether a text fits what is looked for. It is never given null. */
typedef bool text_test(const void *wanted, const char *text);

/* These try the texts that a search looks at. */
bool thread_mentions(const struct report_thread *thread, text_test *test, const void *wanted);
bool title_mentions(const struct report_process *process, text_test *test, const void *wanted);
bool stack_mentions(const struct report_stack *stack, text_test *test, const void *wanted);
