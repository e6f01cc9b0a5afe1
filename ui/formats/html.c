/* One web page that needs nothing else: the cause, the graph, and stacks to unfold and search. */
#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/formats/filter.h"
#include "ui/formats/format.h"
#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/notes_text.h"
#include "ui/formats/layout/stack_text.h"
#include "ui/formats/svg.h"

enum { MOST_NAMED = 3, MOST_OPEN = 8 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<style>\n"
    ":root{color-scheme:light dark;--ink:#1f2328;--paper:#fff;--card:#f6f8fa;--rule:#d0d7de;"
    "--faint:#656d76;--alarm:#c4122f;--warning:#8a4b00;--good:#1a7f37;--thread:#0757ba}\n"
    "@media(prefers-color-scheme:dark){:root{--ink:#e6edf3;--paper:#0d1117;--card:#161b22;"
    "--rule:#30363d;--faint:#9198a1;--alarm:#ff7b72;--warning:#e3b341;--good:#56d364;"
    "--thread:#79c0ff}}\n"
    "body{margin:0 auto;padding:1em 1.5em;max-width:84em;color:var(--ink);background:var(--paper);"
    "font:15px/1.45 system-ui,sans-serif}\n"
    "h1{font-size:1.25em;font-weight:400}h2{font-size:1.05em;margin:1.6em 0 .5em}\n"
    "pre,summary,svg,.members{font:13px/1.5 ui-monospace,Menlo,Consolas,monospace}\n"
    "pre{margin:0;padding:.7em 1em;overflow-x:auto;background:var(--card);border-radius:6px}\n"
    "pre.prose{white-space:pre-wrap}.graph{overflow-x:auto}\n"
    "details{border-top:1px solid var(--rule);padding:.35em 0}summary{cursor:pointer}\n"
    ".members{color:var(--faint);margin:.4em 1em;max-height:4.5em;overflow-y:auto}\n"
    "input,button{font:inherit;padding:.25em .6em;margin:0 .4em .7em 0}input{width:24em}\n"
    ".strong,.alarm,.good,.thread,.l0{font-weight:700}.faint{color:var(--faint)}\n"
    ".alarm{color:var(--alarm)}.warning{color:var(--warning)}.good,.source{color:var(--good)}"
    ".thread{color:var(--thread)}\n"
    "svg{font-size:11.5px}text{fill:var(--ink)}.l2{fill:var(--good)}"
    "rect{fill:var(--card);stroke:var(--faint)}\n"
    ".culprit rect{stroke:var(--alarm);stroke-width:2}.culprit .l0,#tip1{fill:var(--alarm)}\n"
    ".edge{fill:none;stroke:var(--faint);stroke-width:1.5;marker-end:url(#tip0)}"
    "#tip0{fill:var(--faint)}\n"
    ".cycle{stroke:var(--alarm);stroke-width:2.5;marker-end:url(#tip1)}"
    ".inferred{stroke-dasharray:6 3}\n"
    "</style>\n";

/* The controls stay hidden where scripts are forbidden, as in some CI artifact viewers. */
static const char controls[] =
    "<h2>Stacks</h2>\n<div id=\"controls\" hidden>"
    "<input id=\"search\" type=\"search\" aria-label=\"Search\" "
    "placeholder=\"Search threads, functions and files\">"
    "<button id=\"unfold\">Unfold all</button><button id=\"fold\">Fold all</button>"
    "<span id=\"count\" class=\"faint\"></span></div>\n";

static const char script[] =
    "<script>\n"
    "const byId = id => document.getElementById(id);\n"
    "const stacks = [...document.querySelectorAll('details')];\n"
    "const texts = stacks.map(stack => stack.textContent.toLowerCase());\n"
    "byId('controls').hidden = false;\n"
    "byId('unfold').onclick = () => stacks.forEach(stack => stack.open = true);\n"
    "byId('fold').onclick = () => stacks.forEach(stack => stack.open = false);\n"
    "byId('search').oninput = () => {\n"
    "  const wanted = byId('search').value.trim().toLowerCase();\n"
    "  stacks.forEach((stack, i) => stack.hidden = !texts[i].includes(wanted));\n"
    "  const shown = stacks.filter(stack => !stack.hidden);\n"
    "  if (wanted && shown.length <= 20) shown.forEach(stack => stack.open = true);\n"
    "  byId('count').textContent = wanted ? `${shown.length} of ${stacks.length} stacks` : '';\n"
    "};\n"
    "</script>\n";

static void write_line(FILE *out, struct page *page, size_t index, bool styled)
{
    static const char *const classes[STYLE_END] = {
        [STYLE_STRONG] = "strong",   [STYLE_FAINT] = "faint", [STYLE_ALARM] = "alarm",
        [STYLE_WARNING] = "warning", [STYLE_GOOD] = "good",   [STYLE_THREAD] = "thread",
        [STYLE_SOURCE] = "source",
    };

    for (struct span span = { .text = page->lines.items[index].text }; span_next(&span);) {
        const char *class = styled ? classes[span.style] : NULL;
        if (class)
            fprintf(out, "<span class=\"%s\">", class);
        text_put_markup(out, arena_strndup(&page->arena, span.text, span.length));
        if (class)
            fputs("</span>", out);
    }
}

static void write_block(FILE *out, struct page *page, size_t first, const char *class)
{
    while (first < page->lines.count && !*page->lines.items[first].text)
        first++;
    if (first >= page->lines.count)
        return;
    fprintf(out, "<pre class=\"%s\">", class);
    for (size_t i = first; i < page->lines.count; i++) {
        write_line(out, page, i, true);
        fputc('\n', out);
    }
    fputs("</pre>\n", out);
}

static bool has_edges(const struct wait_tree *graph)
{
    list_each(vertex, &graph->vertices)
        if ((*vertex)->edges.count)
            return true;
    return false;
}

static void write_cause(FILE *out, struct overview *overview)
{
    CLEANUP(page_deinit) struct page page = { 0 };

    add_causes(&page, overview);
    fputs("<title>", out);
    write_line(out, &page, 0, false);
    fputs("</title></head><body>\n<h1>", out);
    write_line(out, &page, 0, true);
    fputs("</h1>\n", out);
    write_block(out, &page, 1, "prose");

    struct wait_tree graph = wait_tree_build(overview);
    if (!has_edges(&graph))
        return;
    fputs("<h2>Who waits for whom</h2>\n<div class=\"graph\">", out);
    svg_write_graph(out, &graph);
    fputs("</div>\n<p class=\"faint\">An arrow points at the holder. A dashed one is inferred. "
          "Culprits and their cycles are drawn in bold red.</p>\n",
          out);
}

static void write_group(FILE *out, const struct overview *overview, const struct group *group,
                        bool open, const struct render_options *options)
{
    CLEANUP(page_deinit) struct page page = { 0 };
    const struct node *first = group->members.items[0];
    const struct report_frame *frame = group->folded ? NULL : stack_telling_frame(first->stack);

    add_group_title(&page, overview, group, MOST_NAMED);
    if (!group->folded) {
        add_group_state(&page, overview, group);
        add_stack(&page, first,
                  &(struct stack_options){ .fold_recursion = !options->ungrouped,
                                           .whole_names = options->ungrouped });
    }

    fprintf(out, "<details%s><summary>", open ? " open" : "");
    write_line(out, &page, 0, true);
    fputs(" <span class=\"source\">", out);
    text_put_markup(out, frame ? frame_place(&page.arena, frame) : NULL);
    fputs("</span></summary>\n", out);
    write_block(out, &page, 1, "stack");
    if (group->members.count > MOST_NAMED) {
        fputs("<p class=\"members\">", out);
        list_each(node, &group->members) {
            fputs(node == group->members.items ? "" : ", ", out);
            text_put_markup(out, thread_label(&page.arena, (*node)->thread));
            if (group->process_count > 1 && process_title((*node)->process)) {
                fputc(' ', out);
                text_put_markup(out, process_title((*node)->process));
            }
        }
        fputs("</p>", out);
    }
    fputs("</details>\n", out);
}

static void write_html(FILE *out, const struct report *reports, size_t count,
                       const struct render_options *options)
{
    CLEANUP(overview_deinit) struct overview overview;
    CLEANUP(page_deinit) struct page notes = { 0 };

    overview_init(&overview, reports, count);
    fputs(head, out);
    write_cause(out, &overview);

    struct shown shown = select_groups(&overview, options);
    fputs(controls, out);
    for (size_t i = 0; i < shown.groups.count; i++) {
        const struct group *group = &shown.groups.items[i];
        bool open = !i || (i < MOST_OPEN && group->members.items[0]->role == ROLE_CULPRIT);
        write_group(out, &overview, group, open, options);
    }
    if (shown.hidden_count)
        fprintf(out, "<p>The filter leaves out %zu thread%s.</p>\n", shown.hidden_count,
                plural(shown.hidden_count));

    add_notes(&notes, &overview);
    fputs("<h2>Notes</h2>\n", out);
    write_block(out, &notes, 0, "prose");
    fprintf(out, "%s</body></html>\n", script);
}

const struct format html_format = { "html", "*.html *.htm", write_html };
