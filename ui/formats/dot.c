/* The wait-for graph, for Graphviz. An arrow points from a waiter to its holder. */
#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/formats/format.h"
#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/wait_tree.h"

/* Graphviz refuses a string of over 16 KiB, which one name of a C++ template can be. */
enum { LONGEST_TEXT = 400 };

/* Graphviz reads both backslash escapes and HTML entities in a quoted string. */
static void put_quoted(FILE *out, const char *text)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    text = text_printable(&arena, text);
    for (const char *at = text; *at; at++) {
        if (at - text >= LONGEST_TEXT && (*at & 0xc0) != 0x80) {
            fputs("...", out);
            return;
        }
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
        if (*at == '&')
            fputs("amp;", out);
    }
}

static void write_title(FILE *out, const struct overview *overview)
{
    CLEANUP(page_deinit) struct page page = { 0 };

    add_headline(&page, overview);
    fputs("  labelloc=t; label=\"", out);
    for (struct span span = { .text = page.lines.items->text }; span_next(&span);)
        put_quoted(out, arena_strndup(&page.arena, span.text, span.length));
    fputs("\";\n", out);
}

static void write_vertex(FILE *out, const struct vertex *vertex)
{
    const char *lines[] = { vertex->edges.count ? NULL : vertex->activity, vertex->place };

    fprintf(out, "  n%zu [label=\"", vertex->index);
    put_quoted(out, vertex->label);
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        if (!lines[i])
            continue;
        fputs("\\n", out);
        put_quoted(out, lines[i]);
    }
    fprintf(out, "\"%s%s];\n", vertex->culprit ? ", color=red, penwidth=2" : "",
            vertex->nodes.count > 1 ? ", shape=box3d" : "");

    list_each(edge, &vertex->edges) {
        fprintf(out, "  n%zu -> n%zu [label=\" ", vertex->index, edge->holder->index);
        put_quoted(out, wait_object(vertex->nodes.items[0]->thread->wait));
        fputs(edge->wakes ? " (waker)" : "", out);
        fprintf(out, "%s%s];\n", edge->inferred ? " (inferred) \", style=dashed" : " \"",
                edge->in_cycle ? ", color=red, fontcolor=red, penwidth=2" : "");
    }
}

static void write_dot(FILE *out, const struct report *reports, size_t count,
                      __attribute__((unused)) const struct render_options *options)
{
    CLEANUP(overview_deinit) struct overview overview;

    overview_init(&overview, reports, count);
    fputs("digraph hangtrace {\n"
          "  rankdir=BT; fontname=Helvetica;\n"
          "  node [shape=box, fontname=Helvetica];\n"
          "  edge [fontname=Helvetica, fontsize=11];\n",
          out);
    write_title(out, &overview);

    struct wait_tree graph = wait_tree_build(&overview);
    list_each(vertex, &graph.vertices)
        write_vertex(out, *vertex);
    fputs("}\n", out);
}

const struct format dot_format = { "dot", "*.dot *.gv", write_dot };
