/* What the list of threads holds: its order, its filter and which groups are open. */
#pragma once

#include "ui/formats/filter.h"
#include "ui/tui/canvas.h"

enum sort_order { SORT_BLAME, SORT_NAME, SORT_ID, SORT_IDLE, SORT_COUNT };

struct row {
    struct group group; /* the threads that it stands for */
    bool is_member;     /* of the open group above it */
};

/* The user's choices, which outlast a refresh. */
struct row_choices {
    enum sort_order order;
    bool ungrouped;
    char filter[256];
};

struct rows {
    struct arena arena;
    struct overview *overview;
    struct shown shown; /* after the command line's filter */
    bool *open;         /* by the index of a group's first thread in the overview */
    struct LIST_OF(struct row) all;
    size_t *of_node; /* one more than the row that has the thread; 0 if it is filtered out */
    struct scroller scroller;
    struct map shared_names; /* has the hash of each name that several threads have */
};

void rows_init(struct rows *rows, struct overview *overview, const struct thread_filter *filter);
void rows_deinit(struct rows *rows);

/* Call it after any choice has changed. The selection stays if it can. */
void rows_arrange(struct rows *rows, const struct row_choices *choices);

/* Whether another thread or task has the same name, so that only its id tells it apart. */
bool rows_name_is_shared(const struct rows *rows, const struct node *node);

/* Null if there are no rows. */
const struct row *rows_selected(const struct rows *rows);

/* A thread, or the group that it is in. It can be found again in the next report. */
struct bookmark {
    size_t report;
    uint64_t party; /* see party_key(); 0 for nothing */
    bool whole_group;
};

struct bookmark rows_bookmark(const struct rows *rows);
struct bookmark node_bookmark(const struct rows *rows, const struct node *node, bool whole_group);
/* Selects it, and opens its group if need be. False if it is gone or filtered out. */
bool rows_go_to(struct rows *rows, const struct row_choices *choices, struct bookmark bookmark);

/* To carry over to the next report which groups are open. rows_arrange() must follow. */
struct bookmark_list LIST_OF(struct bookmark);
struct bookmark_list rows_open_groups(const struct rows *rows, struct arena *arena);
void rows_reopen(struct rows *rows, const struct bookmark_list *groups);

bool rows_is_open(const struct rows *rows, const struct row *row);
/* Opens or closes the selected row's group. */
void rows_open(struct rows *rows, const struct row_choices *choices, bool open);

/* Selects the next row, from `step` (-1, 0 or 1) rows on, that has `text`. False if none has. */
bool rows_search(struct rows *rows, const struct row_choices *choices, const char *text, int step);
