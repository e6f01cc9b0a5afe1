#include "ui/formats/svg.h"

#include "base/text.h"

/* Roots stand in the left column, and each waiter to the right of its holder. */
enum {
    MOST_BOXES = 200,
    BOX_CHARACTERS = 56,
    BOX_WIDTH = 410,
    BOX_HEIGHT = 62,
    COLUMN_STEP = BOX_WIDTH + 50,
    ROW_STEP = BOX_HEIGHT + 28,
    LEFT = 56, /* room for the arrows that close cycles */
    TOP = 8,
    LINE_STEP = 17,
};

struct point {
    int x, y;
};

/* `text` is valid UTF-8. */
static const char *skip_characters(const char *text, int count)
{
    for (unsigned code; count && *text; count--)
        text += text_decode(text, &code);
    return text;
}

/* A text that is too long loses its middle: its end has the thread's id, or the file and line. */
static void write_text(FILE *out, struct point box, int line, const char *text)
{
    enum { KEPT_AT_START = 12 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    if (!text)
        return;
    text = text_printable(&arena, text);
    fprintf(out, "<text x=\"%d\" y=\"%d\" class=\"l%d\">", box.x + 8,
            box.y + 1 + LINE_STEP * (line + 1), line);
    if (*skip_characters(text, BOX_CHARACTERS)) {
        const char *cut = skip_characters(text, KEPT_AT_START);
        text_put_markup(out, arena_strndup(&arena, text, cut - text));
        fputs("&#8230;", out);
        for (text = cut; *skip_characters(text, BOX_CHARACTERS - KEPT_AT_START - 1);)
            text = skip_characters(text, 1);
    }
    text_put_markup(out, text);
    fputs("</text>", out);
}

static void write_box(FILE *out, const struct vertex *vertex, struct point at)
{
    const char *lines[] = { vertex->label, vertex->activity, vertex->place };

    fprintf(out, "<g class=\"%s\"><title>", vertex->culprit ? "culprit" : "waiter");
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        text_put_markup(out, lines[i]);
        fputc(' ', out);
    }
    fputs("</title>", out);
    for (int shift = vertex->nodes.count > 1 ? 4 : 0; shift >= 0; shift -= 4)
        fprintf(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>", at.x + shift,
                at.y + shift, BOX_WIDTH, BOX_HEIGHT);
    for (int i = 0; i < (int)COUNT_OF(lines); i++)
        write_text(out, at, i, lines[i]);
    fputs("</g>\n", out);
}

static void write_arrow(FILE *out, const struct edge *edge, struct point from, struct point to)
{
    int start = from.y + BOX_HEIGHT / 2;
    int end = to.y + BOX_HEIGHT / 2;

    fprintf(out, "<path class=\"edge%s%s\" d=\"", edge->in_cycle ? " cycle" : "",
            edge->inferred ? " inferred" : "");
    if (to.x < from.x)
        fprintf(out, "M%d %dh-20V%dH%d", from.x, start, end, to.x + BOX_WIDTH);
    else if (to.x == from.x && to.y == from.y + ROW_STEP)
        fprintf(out, "M%d %dV%d", from.x + BOX_WIDTH / 2, from.y + BOX_HEIGHT, to.y);
    else if (to.y > from.y)
        fprintf(out, "M%d %dh-20V%dH%d", from.x, start + 12, end - 12, to.x);
    else
        fprintf(out, "M%d %dh-40V%dH%d", from.x, start + 4, end - 14, to.x);
    fputs("\"/>\n", out);
}

void svg_write_graph(FILE *out, const struct wait_tree *graph)
{
    size_t count = graph->vertices.count < MOST_BOXES ? graph->vertices.count : MOST_BOXES;
    struct point points[MOST_BOXES];
    int row = -1;
    int width = 0;

    for (size_t i = 0; i < count; i++) {
        const struct vertex *vertex = graph->vertices.items[i];
        row += !i || vertex->parent != graph->vertices.items[i - 1];
        points[i] = (struct point){ LEFT + (int)vertex->depth * COLUMN_STEP, TOP + row * ROW_STEP };
        if (points[i].x + BOX_WIDTH + TOP > width)
            width = points[i].x + BOX_WIDTH + TOP;
    }

    fprintf(
        out,
        "<svg role=\"img\" aria-label=\"Who waits for whom\" width=\"%d\" viewBox=\"0 0 %d %d\" "
        "style=\"max-width:100%%;min-width:%dpx\">\n",
        width, width, 2 * TOP + row * ROW_STEP + BOX_HEIGHT, width * 3 / 4);
    for (int cycle = 0; cycle < 2; cycle++)
        fprintf(out,
                "<marker id=\"tip%d\" markerUnits=\"userSpaceOnUse\" markerWidth=\"11\" "
                "markerHeight=\"10\" refX=\"10\" refY=\"5\" orient=\"auto\">"
                "<path d=\"M0 0L11 5L0 10z\"/></marker>\n",
                cycle);
    for (size_t i = 0; i < count; i++) {
        write_box(out, graph->vertices.items[i], points[i]);
        list_each(edge, &graph->vertices.items[i]->edges)
            if (edge->holder->index < count)
                write_arrow(out, edge, points[i], points[edge->holder->index]);
    }
    fputs("</svg>\n", out);
    if (graph->vertices.count > count)
        fprintf(out, "<p>%zu more boxes are left out. The dot format has them all.</p>\n",
                graph->vertices.count - count);
}
