/* Who waits for whom: each cycle in a bracket, and under each thread those that it holds up. */
#include <sys/param.h>

#include "inspector/report/labels.h"
#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/wait_text.h"
#include "ui/tui/state.h"

enum { DEEPEST = 12, MOST_OUTLINED = 3 };

/* Where a root stands in its cycle. */
struct bracket {
    bool opens, closes;
};

static struct bracket find_bracket(const struct vertex *root)
{
    const struct node *node = root->nodes.items[0];
    const struct node_list *cycle = &node->cause->culprits;

    return (struct bracket){ node == cycle->items[0], node == cycle->items[cycle->count - 1] };
}

static const char *bracket_glyph(struct bracket bracket)
{
    if (bracket.opens)
        return bracket.closes ? glyph("↺  ", "@> ") : glyph("╔▶ ", "/> ");
    return bracket.closes ? glyph("╚▶ ", "\\> ") : glyph("╠▶ ", "|> ");
}

static void add_branches(struct page *page, const struct vertex *vertex)
{
    const char *branches = vertex->last_child ? glyph("└─ ", "`- ") : glyph("├─ ", "|- ");
    const struct vertex *above = vertex->parent;

    for (int i = 0; above->parent && i < DEEPEST; i++, above = above->parent)
        branches = arena_printf(&page->arena, "%s%s",
                                above->last_child ? "   " : glyph("│  ", "|  "), branches);
    page_put(page, STYLE_FAINT, branches);
}

static void add_vertex(struct page *page, const struct overview *overview,
                       const struct vertex *vertex)
{
    page_add(page, vertex->culprit ? STYLE_ALARM : STYLE_STRONG, "%s ", vertex->label);
    if (vertex->nodes.count && (!vertex->parent || vertex->edges.count > 1))
        add_activity(page, overview, vertex->nodes.items[0], vertex->nodes.count);
    else if (vertex->activity)
        page_put(page, STYLE_PLAIN, vertex->activity);
    if (vertex->edges.count && vertex->edges.items->inferred)
        page_add(page, STYLE_WARNING, " (inferred)");

    const struct report_frame *site = vertex->nodes.count && !vertex->parent
                                          ? find_holder_site(overview, vertex->nodes.items[0])
                                          : NULL;
    if (site) {
        page_put(page, STYLE_PLAIN, ", which took it at ");
        page_put(page, STYLE_SOURCE, frame_source(&page->arena, site));
    }
    page_end_line(page);
}

/* Starts the line of a root. `in_bracket` tells whether a cycle's bracket goes on below it. */
static void start_root(struct page *page, const struct vertex *root, bool *in_bracket)
{
    if (!*in_bracket && page->lines.count)
        page_end_line(page);
    page_add(page, STYLE_ALARM, " %s", root->in_cycle ? bracket_glyph(find_bracket(root)) : "   ");
    *in_bracket = root->in_cycle && !find_bracket(root).closes;
}

static void start_waiter(struct page *page, bool in_bracket)
{
    page_add(page, STYLE_ALARM, " %s", in_bracket ? glyph("║  ", "|  ") : "   ");
}

void build_graph(struct tui *tui)
{
    struct graph_pane *pane = &tui->graph;
    struct page *page = &pane->sheet.page;
    bool in_bracket = false;

    pane->tree = wait_tree_build(&tui->overview);
    pane->vertex_at = (struct map){ 0 };
    pane->line_of = arena_array(&page->arena, pane->tree.vertices.count, size_t);
    add_places(page, &tui->overview);
    list_each(item, &pane->tree.vertices) {
        const struct vertex *vertex = *item;
        if (vertex->parent) {
            start_waiter(page, in_bracket);
            add_branches(page, vertex);
        } else {
            start_root(page, vertex, &in_bracket);
        }
        pane->line_of[vertex->index] = page->lines.count;
        map_put(&page->arena, &pane->vertex_at, page->lines.count, vertex);
        add_vertex(page, &tui->overview, vertex);
    }
    pane->sheet.scroller.count = page->lines.count;
}

/* Those that wait for one thing of a root's, and how many wait for them in turn. */
struct queue {
    struct node_list nodes;
    size_t behind;
};

/* At most `most` lines for the `count` vertices that follow a root. */
static void outline_waiters(struct page *page, struct vertex *const *vertices, size_t count,
                            size_t most, bool in_bracket)
{
    struct LIST_OF(struct queue *) queues = { 0 };
    struct map by_wait = { 0 };
    struct queue *queue = NULL;

    for (size_t i = 0; i < count; i++) {
        if (queue && vertices[i]->depth > 1) {
            queue->behind += vertices[i]->nodes.count;
            continue;
        }
        uint64_t key = node_wait_key(vertices[i]->nodes.items[0]);
        queue = map_get(&by_wait, key);
        if (!queue) {
            queue = *list_add(&page->arena, &queues, arena_new(&page->arena, struct queue));
            map_put(&page->arena, &by_wait, key, queue);
        }
        list_each(node, &vertices[i]->nodes)
            list_add(&page->arena, &queue->nodes, *node);
    }
    for (size_t i = 0; i < queues.count && i < most; i++) {
        bool last = i + 1 == queues.count || i + 1 == most;
        size_t others = 0;
        queue = queues.items[i];
        for (size_t k = most; last && k < queues.count; k++)
            others += queues.items[k]->nodes.count + queues.items[k]->behind;
        start_waiter(page, in_bracket);
        page_put(page, STYLE_FAINT, last ? glyph("└─ ", "`- ") : glyph("├─ ", "|- "));
        page_add(page, STYLE_STRONG, "%s ", crowd_label(&page->arena, &queue->nodes));
        page_put(page, STYLE_PLAIN,
                 activity_words(&page->arena, queue->nodes.items[0], queue->nodes.count));
        if (queue->behind)
            page_add(page, STYLE_FAINT, ", with %zu more behind", queue->behind);
        if (others)
            page_add(page, STYLE_FAINT, "; %zu more for other things", others);
        page_end_line(page);
    }
}

static void lay_out_outline(struct tui *tui, size_t lines_per_root)
{
    struct graph_pane *pane = &tui->graph;
    struct page *page = &pane->outline.page;
    struct vertex *const *vertices = pane->tree.vertices.items;
    size_t count = pane->tree.vertices.count;
    bool in_bracket = false;

    page_deinit(page);
    pane->outline_line_of = arena_array(&page->arena, count, size_t);
    add_places(page, &tui->overview);
    for (size_t root = 0, end; root < count; root = end) {
        start_root(page, vertices[root], &in_bracket);
        for (end = root; end < count && (end == root || vertices[end]->parent); end++)
            pane->outline_line_of[end] = page->lines.count;
        add_vertex(page, &tui->overview, vertices[root]);
        outline_waiters(page, vertices + root + 1, end - root - 1, lines_per_root, in_bracket);
    }
    pane->outline.scroller.count = page->lines.count;
}

/* Victims get fewer and fewer lines, so that they do not push a culprit out of the pane. */
static struct sheet *fitting_sheet(struct tui *tui, int height)
{
    struct sheet *outline = &tui->graph.outline;

    if (tui->graph.sheet.page.lines.count <= (size_t)height)
        return &tui->graph.sheet;
    if (sheet_is_stale(outline, height, 0)) {
        size_t lines_per_root = MOST_OUTLINED;
        do
            lay_out_outline(tui, lines_per_root);
        while (outline->page.lines.count > (size_t)height && lines_per_root--);
    }
    return outline;
}

static const struct vertex *selected_vertex(const struct tui *tui)
{
    const struct row *row = rows_selected(&tui->rows);

    return row ? tui->graph.tree
                     .of_node[overview_index(&tui->overview, row->group.members.items[0])]
               : NULL;
}

void follow_graph_cursor(struct tui *tui)
{
    const struct vertex *vertex = map_get(&tui->graph.vertex_at, tui->graph.sheet.scroller.cursor);

    if (vertex && vertex->nodes.count)
        rows_go_to(&tui->rows, &tui->choices,
                   node_bookmark(&tui->rows, vertex->nodes.items[0], vertex->nodes.count > 1));
    tui->graph.followed = selected_vertex(tui);
}

void draw_graph(struct tui *tui, struct area *screen, int most)
{
    struct sheet *sheet = &tui->graph.sheet;
    const struct vertex *selected = selected_vertex(tui);
    bool focused = tui->focus == PANE_GRAPH;

    if (selected && selected != tui->graph.followed)
        sheet->scroller.cursor = tui->graph.line_of[selected->index];
    tui->graph.followed = selected;
    if (!focused)
        sheet = fitting_sheet(tui, most - 1);

    bool outlined = sheet == &tui->graph.outline;
    if (outlined && selected)
        sheet->scroller.cursor = tui->graph.outline_line_of[selected->index];

    struct area area = take_top(screen, MIN(1 + MAX((int)sheet->page.lines.count, 1), most));
    draw_title(take_top(&area, 1),
               outlined ? " Who waits for whom (t shows all) " : " Who waits for whom ", focused);
    if (!sheet->page.lines.count)
        draw_line(area, "  No thread is known to wait for another.", 0);
    scroller_fit(&sheet->scroller, area.height);
    draw_page(area, &sheet->page, &sheet->scroller, focused ? A_REVERSE : 0);
}
