#include "ui/tui/rows.h"

#include <stdlib.h>
#include <string.h>

#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"

static uint64_t name_key(const struct node *node)
{
    return hash_string(0, thread_name(node->thread));
}

void rows_init(struct rows *rows, struct overview *overview, const struct thread_filter *filter)
{
    struct map seen = { 0 };

    *rows = (struct rows){
        .overview = overview,
        .shown = select_groups(overview, &(struct render_options){ .filter = *filter }),
        .open = arena_array(&overview->arena, overview->nodes.count, bool),
        .of_node = arena_array(&overview->arena, overview->nodes.count, size_t),
    };
    list_each(node, &overview->nodes) {
        uint64_t key = name_key(node);
        map_put(&overview->arena, map_get(&seen, key) ? &rows->shared_names : &seen, key, node);
    }
}

bool rows_name_is_shared(const struct rows *rows, const struct node *node)
{
    return map_get(&rows->shared_names, name_key(node));
}

void rows_deinit(struct rows *rows)
{
    arena_deinit(&rows->arena);
    *rows = (struct rows){ 0 };
}

static bool has_text(const void *wanted, const char *text)
{
    return strcasestr(text, wanted);
}

static bool is_called(const struct node *node, const char *text)
{
    char id[24];

    snprintf(id, sizeof id, "%lld", node_id(node));
    return strcmp(id, text) == 0 || thread_mentions(node->thread, has_text, text) ||
           title_mentions(node->process, has_text, text);
}

static struct node_list matching_members(struct arena *arena, const struct group *group,
                                         const char *text)
{
    struct node_list kept = { 0 };

    if (!*text ||
        (!group->folded && stack_mentions(group->members.items[0]->stack, has_text, text)))
        return group->members;
    list_each(node, &group->members)
        if (is_called(*node, text) ||
            (group->folded && stack_mentions((*node)->stack, has_text, text)))
            list_add(arena, &kept, *node);
    return kept;
}

static int compare_groups(const void *left, const void *right, void *order)
{
    const struct group *groups[] = { left, right };
    const struct node *a = groups[0]->members.items[0], *b = groups[1]->members.items[0];
    const char *a_name = thread_name(a->thread), *b_name = thread_name(b->thread);
    int result = 0;

    if (*(enum sort_order *)order == SORT_NAME)
        result = strverscmp(a_name ? a_name : "", b_name ? b_name : "");
    else if (*(enum sort_order *)order == SORT_IDLE)
        result = COMPARE(groups[1]->idle_seconds, groups[0]->idle_seconds);
    return result ? result : COMPARE(node_id(a), node_id(b));
}

static bool *open_flag(const struct rows *rows, const struct node *node)
{
    return &rows->open[overview_index(rows->overview, node->group->members.items[0])];
}

bool rows_is_open(const struct rows *rows, const struct row *row)
{
    return *open_flag(rows, row->group.members.items[0]);
}

static void add_rows(struct rows *rows, const struct group *group)
{
    const struct row *head = list_add(&rows->arena, &rows->all, (struct row){ .group = *group });
    bool open = group->members.count > 1 && rows_is_open(rows, head);

    list_each(node, &group->members) {
        if (open)
            list_add(&rows->arena, &rows->all, (struct row){ group_of_one(node), true });
        rows->of_node[overview_index(rows->overview, *node)] = rows->all.count;
    }
}

static void rebuild(struct rows *rows, const struct row_choices *choices)
{
    struct LIST_OF(struct group) groups = { 0 };
    enum sort_order order = choices->order;

    arena_deinit(&rows->arena);
    memset(&rows->all, 0, sizeof rows->all);
    memset(rows->of_node, 0, rows->overview->nodes.count * sizeof *rows->of_node);
    list_each(group, &rows->shown.groups) {
        struct node_list kept = matching_members(&rows->arena, group, choices->filter);
        if (choices->ungrouped)
            list_each(node, &kept)
                list_add(&rows->arena, &groups, group_of_one(node));
        else if (kept.count)
            list_add(&rows->arena, &groups, group_of(&rows->arena, rows->overview, &kept));
    }
    if (order != SORT_BLAME && groups.count)
        qsort_r(groups.items, groups.count, sizeof *groups.items, compare_groups, &order);
    list_each(group, &groups)
        add_rows(rows, group);
    rows->scroller.count = rows->all.count;
    rows->scroller.cursor = 0;
}

const struct row *rows_selected(const struct rows *rows)
{
    return rows->all.count ? &rows->all.items[rows->scroller.cursor] : NULL;
}

struct bookmark node_bookmark(const struct rows *rows, const struct node *node, bool whole_group)
{
    return (struct bookmark){ node->report - rows->overview->reports, node_key(node), whole_group };
}

struct bookmark rows_bookmark(const struct rows *rows)
{
    const struct row *row = rows_selected(rows);

    return row ? node_bookmark(rows, row->group.members.items[0], !row->is_member)
               : (struct bookmark){ 0 };
}

static const struct node *find_node(const struct rows *rows, struct bookmark bookmark)
{
    return overview_party(rows->overview, rows->overview->reports + bookmark.report,
                          bookmark.party);
}

struct bookmark_list rows_open_groups(const struct rows *rows, struct arena *arena)
{
    struct bookmark_list groups = { 0 };

    list_each(row, &rows->all)
        if (row->group.members.count > 1 && rows_is_open(rows, row))
            list_add(arena, &groups, node_bookmark(rows, row->group.members.items[0], true));
    return groups;
}

void rows_reopen(struct rows *rows, const struct bookmark_list *groups)
{
    list_each(bookmark, groups) {
        const struct node *node = find_node(rows, *bookmark);
        if (node)
            *open_flag(rows, node) = true;
    }
}

bool rows_go_to(struct rows *rows, const struct row_choices *choices, struct bookmark bookmark)
{
    const struct node *node = find_node(rows, bookmark);
    const size_t *number = node ? &rows->of_node[overview_index(rows->overview, node)] : NULL;

    if (!number || !*number)
        return false;
    if (!bookmark.whole_group && rows->all.items[*number - 1].group.members.count > 1) {
        *open_flag(rows, node) = true;
        rebuild(rows, choices);
    }
    rows->scroller.cursor = *number - 1;
    while (bookmark.whole_group && rows_selected(rows)->is_member)
        rows->scroller.cursor--;
    return true;
}

void rows_arrange(struct rows *rows, const struct row_choices *choices)
{
    struct bookmark selected = rows_bookmark(rows);

    rebuild(rows, choices);
    rows_go_to(rows, choices, selected);
}

void rows_open(struct rows *rows, const struct row_choices *choices, bool open)
{
    const struct row *row = rows_selected(rows);

    if (!row || (!row->is_member && row->group.members.count == 1))
        return;

    struct bookmark head = node_bookmark(rows, row->group.members.items[0], true);
    *open_flag(rows, row->group.members.items[0]) = open;
    rebuild(rows, choices);
    rows_go_to(rows, choices, head);
}

bool rows_search(struct rows *rows, const struct row_choices *choices, const char *text, int step)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    const struct report_stack *stack_without = NULL;
    size_t count = rows->all.count;

    for (size_t i = abs(step); count && i <= count; i++) {
        size_t at = (rows->scroller.cursor + (step < 0 ? count - i : i)) % count;
        const struct row *row = &rows->all.items[at];
        const struct node *first = row->group.members.items[0];
        if (first->stack == stack_without && row->group.members.count == 1 &&
            !is_called(first, text))
            continue;

        struct node_list found = matching_members(&scratch, &row->group, text);
        if (found.count == row->group.members.count) {
            rows->scroller.cursor = at;
            return true;
        }
        if (found.count && !rows_is_open(rows, row))
            return rows_go_to(rows, choices, node_bookmark(rows, found.items[0], false));
        stack_without = first->stack;
    }
    return false;
}
