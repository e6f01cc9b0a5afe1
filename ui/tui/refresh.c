/* Looking at live processes from inside the view, with progress that can be interrupted. */
#include <errno.h>

#include "base/clock.h"
#include "ui/tui/state.h"
#include "ui/tui/terminal.h"

#define PROGRESS_INTERVAL (100 * MILLISECOND)

static void draw_progress(const struct tui *tui, const char *activity, size_t done, size_t total)
{
    enum { BAR_WIDTH = 20 };
    CLEANUP(page_deinit) struct page page = { 0 };
    struct area screen = { .height = LINES, .width = COLS };

    page_add(&page, STYLE_STRONG, " %s", activity);
    if (total) {
        page_add(&page, STYLE_PLAIN, "  ");
        for (size_t i = 0; i < BAR_WIDTH; i++)
            page_add(&page, STYLE_THREAD, "%s",
                     i * total < done * BAR_WIDTH ? glyph("█", "#") : glyph("░", "."));
    }
    page_add(&page, STYLE_FAINT, "  Esc interrupts");
    if (!tui->overview.report_count) {
        erase();
        take_bottom(&screen, LINES / 2);
    }
    draw_line(take_bottom(&screen, 1), page_end_line(&page)->text, 0);
    refresh();
}

/* Other keys are kept for when the look is over. */
static bool user_interrupts(struct tui *tui)
{
    for (int key; (key = terminal_read_key(0)) != KEY_NONE;) {
        bool leaves = key == 'q' || key == KEY_HANGUP;
        if (key == KEY_ESCAPE || key == KEY_INTERRUPT)
            return true;
        if (tui->early_key_count < MOST_EARLY_KEYS)
            tui->early_keys[tui->early_key_count++] = key;
        if (leaves)
            return true;
    }
    return false;
}

static bool on_progress(void *context, const char *activity, size_t done, size_t total)
{
    struct tui *tui = context;

    if (clock_now() - tui->progress_drawn_at < PROGRESS_INTERVAL)
        return true;
    tui->progress_drawn_at = clock_now();
    terminal_hold_signals(false);
    bool goes_on = !user_interrupts(tui);
    draw_progress(tui, activity, done, total);
    terminal_hold_signals(true);
    return goes_on;
}

struct error *live_look(struct tui *tui)
{
    struct report fresh = { 0 };

    if (!tui->overview.report_count)
        draw_progress(tui, "looking", 0, 0);
    tui->progress_drawn_at = clock_now();
    terminal_hold_signals(true);
    struct error *error = tui->source->inspect(tui->source->context, on_progress, tui, &fresh);
    terminal_hold_signals(false);
    tui->looked_at = clock_now();
    if (error) {
        report_deinit(&fresh);
        return error;
    }

    /* The old one must last until the selection has been read from it. */
    struct report old = tui->live;
    tui->live = fresh;
    tui_show(tui, &tui->live, 1);
    report_deinit(&old);
    return NULL;
}

void live_refresh(struct tui *tui)
{
    if (!tui->source->inspect || tui->exited) {
        tui_say(tui, tui->exited ? "The target has exited." : "A saved report does not change.");
        return;
    }

    CLEANUP(error_cleanup) struct error *error = live_look(tui);
    if (!error)
        return;
    tui->auto_refresh = false;
    tui->exited = error->code == ESRCH;
    if (!tui->exited)
        tui_say(tui, "Not refreshed: %s", error->message);
}
