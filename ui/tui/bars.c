/* The verdict at the top of the screen, and the hint and the keys at the bottom. */
#include <string.h>
#include <sys/param.h>

#include "inspector/report/labels.h"
#include "ui/tui/state.h"

/* Wraps the page. What is left after `most` lines is cut off the last of them. */
static int wrap_at_most(struct page *page, int width, size_t most)
{
    page_wrap(page, width);

    /* A line starts with its style, and the rest of a wrapped one is indented. */
    const char *rest = most && page->lines.count > most ? page->lines.items[most].text + 1 : "";
    if (*rest == ' ') {
        struct line *last = &page->lines.items[most - 1];
        last->text =
            arena_printf(&page->arena, "%s %s%*s", last->text, rest + strspn(rest, " "), width, "");
    }
    return (int)MIN(page->lines.count, most);
}

void draw_banner(const struct tui *tui, struct area *screen)
{
    CLEANUP(page_deinit) struct page page = { 0 };
    size_t causes = tui->overview.causes.count;
    size_t most = MIN(1 + screen->height / 10, 3);

    page_add(&page, STYLE_PLAIN, " %s", tui->exited ? "[EXITED: this is the last report] " : "");

    size_t more = tui->overview.report_count == 1 && causes ? causes - 1 : 0;
    struct line *line = page_end_line(&page);
    line->text = arena_printf(&page.arena, "%s%s", line->text, tui->headline.lines.items->text);
    if (more)
        line->text = arena_printf(&page.arena, "%s And %zu more %s%s.", line->text, more,
                                  verdict_is_hang(tui->overview.causes.items[1]->finding->kind) ||
                                          !tui->overview.has_leads
                                      ? "finding"
                                      : "lead",
                                  plural(more));

    int height = wrap_at_most(&page, screen->width - 1, most);
    for (int i = 0; i < height; i++)
        draw_line(take_top(screen, 1), page.lines.items[i].text,
                  banner_look(tui->overview.verdict, tui->overview.has_leads));
}

static void add_advice(struct page *page, const char *label, const char *text)
{
    if (!text)
        return;
    page_add(page, STYLE_WARNING, " %s: ", label);
    page_put(page, STYLE_PLAIN, text);
    page_end_line(page);
}

void draw_hint(const struct tui *tui, struct area *screen)
{
    CLEANUP(page_deinit) struct page page = { 0 };
    const struct row *row = rows_selected(&tui->rows);
    const struct cause *cause = row ? row->group.members.items[0]->cause : NULL;

    if (!cause)
        return;
    add_advice(&page, "Hint", cause->finding->hint);
    add_advice(&page, "Possible way out", cause->finding->way_out);
    add_advice(&page, "Situation", cause->finding->situation);

    struct area area = take_bottom(screen, wrap_at_most(&page, screen->width, LINES / 10));
    draw_page(area, &page, &(struct scroller){ 0 }, 0);
}

static void add_key(struct page *page, int width, const char *key, const char *action)
{
    if ((int)(page->column + strlen(key) + strlen(action)) + 3 > width)
        return;
    page_add(page, STYLE_STRONG, " %s", key);
    page_add(page, STYLE_FAINT, " %s ", action);
}

/* Those that do not fit are left out, so the most needed come first. */
static void add_keys(struct page *page, const struct tui *tui, int width)
{
    const char *keys[][2] = {
        { "?", "help" },
        { "q", tui->focus == PANE_THREADS ? "quit" : "back" },
        { "w", "holder" },
        { tui->jump_count ? "b" : NULL, "jump back" },
        { "t", "tree" },
        { "c", "cause" },
        { "/", "search" },
        { tui->source->inspect && !tui->exited ? "r" : NULL, "refresh" },
        { "s", "save" },
        { "Tab", "pane" },
        { "\\", "filter" },
        { "f", tui->fold_library ? "unfold" : "fold" },
        { "u", tui->choices.ungrouped ? "group" : "ungroup" },
        { "o", "order" },
    };

    if (tui->pager) {
        add_key(page, width, "q", "close");
        add_key(page, width, "Down Up PgDn PgUp", "scroll");
        return;
    }
    if (tui->auto_refresh)
        page_add(page, STYLE_WARNING, " [auto-refresh]");
    if (*tui->choices.filter)
        page_add(page, STYLE_WARNING, " [filter: %s]", tui->choices.filter);
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i][0])
            add_key(page, width, keys[i][0], keys[i][1]);
}

void draw_key_bar(const struct tui *tui, struct area area)
{
    CLEANUP(page_deinit) struct page page = { 0 };

    if (*tui->message)
        page_add(&page, STYLE_STRONG, " %s", tui->message);
    else
        add_keys(&page, tui, area.width);
    draw_line(area, page_end_line(&page)->text, 0);
}
