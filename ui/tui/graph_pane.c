/* Who waits for whom: each cycle in a bracket, and under each thread those that it holds up. */
#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/wait_text.h"
#include "ui/tui/state.h"

enum { DEEPEST = 12 };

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
    page_end_line(page);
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
        if (!vertex->parent && !in_bracket && page->lines.count)
            page_end_line(page);
        if (vertex->parent) {
            page_add(page, STYLE_ALARM, " %s", in_bracket ? glyph("║  ", "|  ") : "   ");
            add_branches(page, vertex);
        } else if (vertex->in_cycle) {
            page_add(page, STYLE_ALARM, " %s", bracket_glyph(find_bracket(vertex)));
            in_bracket = !find_bracket(vertex).closes;
        } else {
            page_add(page, STYLE_PLAIN, "    ");
            in_bracket = false;
        }
        pane->line_of[vertex->index] = page->lines.count;
        map_put(&page->arena, &pane->vertex_at, page->lines.count, vertex);
        add_vertex(page, &tui->overview, vertex);
    }
    pane->sheet.scroller.count = page->lines.count;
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

void draw_graph(struct tui *tui, struct area area)
{
    struct sheet *sheet = &tui->graph.sheet;
    const struct vertex *selected = selected_vertex(tui);
    bool focused = tui->focus == PANE_GRAPH;

    if (selected && selected != tui->graph.followed)
        sheet->scroller.cursor = tui->graph.line_of[selected->index];
    tui->graph.followed = selected;
    draw_title(take_top(&area, 1), " Who waits for whom ", focused);
    if (!sheet->page.lines.count)
        draw_line(area, "  No thread is known to wait for another.", 0);
    scroller_fit(&sheet->scroller, area.height);
    draw_page(area, &sheet->page, &sheet->scroller, focused ? A_REVERSE : 0);
}
