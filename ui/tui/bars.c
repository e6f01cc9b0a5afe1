/* The verdict at the top of the screen, and the keys at the bottom. */
#include <string.h>
#include <sys/param.h>

#include "inspector/report/labels.h"
#include "ui/tui/state.h"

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
    if (most > 1)
        page_wrap(&page, screen->width - 1);
    for (size_t i = 0; i < page.lines.count && i < most; i++)
        draw_line(take_top(screen, 1), page.lines.items[i].text,
                  banner_look(tui->overview.verdict, tui->overview.has_leads));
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
        { "q", "quit" },
        { "w", "holder" },
        { tui->jump_count ? "b" : NULL, "back" },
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
