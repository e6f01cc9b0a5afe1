#include "ui/tui/tui.h"

#include <limits.h>
#include <string.h>

#include "base/clock.h"
#include "ui/formats/layout/cause_text.h"
#include "ui/tui/state.h"
#include "ui/tui/terminal.h"

#define REFRESH_INTERVAL (2 * SECOND)
/* A signal that comes just before we sleep is noticed this much later. */
#define LONGEST_SLEEP (250 * MILLISECOND)

void tui_say(struct tui *tui, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(tui->message, sizeof tui->message, format, arguments);
    va_end(arguments);
}

bool sheet_is_stale(struct sheet *sheet, uint64_t subject, int width)
{
    if (sheet->subject == subject && sheet->width == width)
        return false;
    page_deinit(&sheet->page);
    if (sheet->subject != subject)
        sheet->scroller = (struct scroller){ 0 };
    sheet->subject = subject;
    sheet->width = width;
    return true;
}

static void forget_reports(struct tui *tui)
{
    struct sheet *sheets[] = { &tui->detail, &tui->pager_sheet, &tui->graph.sheet,
                               &tui->graph.outline };

    for (size_t i = 0; i < COUNT_OF(sheets); i++) {
        page_deinit(&sheets[i]->page);
        sheets[i]->width = -1;
    }
    page_deinit(&tui->headline);
    rows_deinit(&tui->rows);
    overview_deinit(&tui->overview);
}

void tui_show(struct tui *tui, const struct report *reports, size_t count)
{
    struct bookmark selected = rows_bookmark(&tui->rows);
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct bookmark_list open = rows_open_groups(&tui->rows, &scratch);
    size_t top = tui->rows.scroller.top;

    forget_reports(tui);
    overview_init(&tui->overview, reports, count);
    add_headline(&tui->headline, &tui->overview);
    rows_init(&tui->rows, &tui->overview, &tui->options->filter);
    rows_reopen(&tui->rows, &open);
    rows_arrange(&tui->rows, &tui->choices);
    if (!rows_go_to(&tui->rows, &tui->choices, selected) && selected.party) {
        /* A thread's key is its id. */
        if (selected.party <= INT_MAX)
            tui_say(tui, "Thread %d is no longer in the list.", (int)selected.party);
        else
            tui_say(tui, "That task is no longer in the list.");
    }
    tui->rows.scroller.top = top;
    build_graph(tui);
}

static int next_key(struct tui *tui)
{
    if (!tui->early_key_count)
        return terminal_read_key(LONGEST_SLEEP);

    int key = tui->early_keys[0];
    memmove(tui->early_keys, tui->early_keys + 1, --tui->early_key_count * sizeof key);
    return key;
}

static void interact(struct tui *tui)
{
    for (bool changed = true; !tui->done;) {
        if (changed)
            draw_screen(tui);

        int key = next_key(tui);
        bool due =
            tui->auto_refresh && !tui->prompt && clock_now() - tui->looked_at >= REFRESH_INTERVAL;
        if (key != KEY_NONE)
            handle_key(tui, key);
        else if (due)
            live_refresh(tui);
        changed = key != KEY_NONE || due;
    }
}

struct error *tui_run(const struct tui_source *source, const struct render_options *options,
                      enum verdict *verdict_ret)
{
    struct tui tui = { .source = source,
                       .options = options,
                       .fold_library = true,
                       .choices.ungrouped = options->ungrouped };
    struct error *error = terminal_start(options->color);

    if (error)
        return error;
    if (source->inspect)
        error = live_look(&tui);
    else
        tui_show(&tui, source->reports, source->count);
    if (!error)
        interact(&tui);
    terminal_stop();

    *verdict_ret = tui.overview.verdict;
    forget_reports(&tui);
    report_deinit(&tui.live);
    arena_deinit(&tui.source_file.arena);
    return error;
}
