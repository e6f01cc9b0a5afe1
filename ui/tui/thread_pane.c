/* The list of threads. Only the rows on the screen are looked at, so their number costs nothing. */
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/wait_text.h"
#include "ui/tui/state.h"

enum column { THREAD, ID, PROCESS, WAIT, HOLDER, IDLE, WHERE, COLUMN_COUNT };

enum { MARKER_WIDTH = 2, MEASURED_ROWS = 64, NARROWEST = 7 };

static const char *const headings[COLUMN_COUNT] = {
    "THREAD", "ID", "PROCESS", "WAITS FOR", "HELD BY", "IDLE", "WHERE",
};

struct cells {
    const char *text[COLUMN_COUNT];
};

static const char *holder_cell(struct arena *arena, const struct overview *overview,
                               const struct node *node)
{
    const struct report_wait *wait = node->thread->wait;

    if (!wait || !wait->holders.count)
        return wait && (wait->candidates.count || wait_kind_is_lock(wait->kind)) ? "unknown" : "";

    const struct report_holder *holder = wait->holders.items;
    const struct node *thread =
        holder_is_process(holder) ? NULL : overview_holder(overview, node, holder);
    const char *name = arena_printf(arena, "%s %d", holder->tid ? "tid" : "pid",
                                    holder->tid ? holder->tid : holder->pid);
    if (!holder->alive)
        name = "(gone)";
    else if (holder_is_process(holder) && holder->pid == node->process->pid)
        name = "own process";
    else if (thread && thread_name(thread->thread))
        name = thread_name(thread->thread);
    else if (holder->task)
        name = "a task";
    return wait->holders.count > 1 ? arena_printf(arena, "%s +%zu", name, wait->holders.count - 1)
                                   : name;
}

static const char *wait_cell(struct arena *arena, const struct group *group)
{
    const struct node *node = group->members.items[0];
    const struct report_wait *wait = node->thread->wait;

    if (!wait)
        return arena_printf(arena, "(%s)",
                            node->thread->spinning ? "spinning" : state_words(node->thread->state));
    if (wait->kind == WAIT_SLEEP)
        return "(sleeping)";
    if (!group->same_wait)
        return arena_printf(arena, "%s (several)", wait_kind_names[wait->kind]);

    /* What follows in parentheses is left to the detail pane. */
    const char *object = wait_object(wait);
    const char *aside = strstr(object, " (");
    return aside ? arena_strndup(arena, object, aside - object) : object;
}

static const char *process_cell(struct arena *arena, const struct overview *overview,
                                const struct group *group)
{
    if (overview->process_count < 2)
        return "";
    return group->processes ? group->processes : name_processes(arena, overview, &group->members);
}

static struct cells fill_cells(struct arena *arena, const struct overview *overview,
                               const struct row *row)
{
    const struct group *group = &row->group;
    const struct node *node = group->members.items[0];
    const struct report_frame *frame = stack_telling_frame(node->stack);
    const char *name = thread_name(node->thread) ? thread_name(node->thread) : "";
    size_t count = group->members.count;
    struct cells cells = { {
        [THREAD] = row->is_member ? arena_printf(arena, "  %s", name) : name,
        [ID] = count > 1 ? arena_printf(arena, "%s%zu", glyph("×", "x"), count)
                         : arena_printf(arena, "%s%lld", node->thread->task ? "task " : "",
                                        node_id(node)),
        [PROCESS] = process_cell(arena, overview, group),
        [WAIT] = wait_cell(arena, group),
        [HOLDER] = group->same_wait ? holder_cell(arena, overview, node) : "",
        [IDLE] = group->idle_seconds < 0 ? "" : seconds_brief(arena, group->idle_seconds),
        [WHERE] = frame ? arena_printf(arena, "%s %s", frame_brief_name(arena, frame),
                                       frame_source(arena, frame))
                        : "",
    } };

    if (group->folded) {
        cells.text[THREAD] = "(housekeeping)";
        cells.text[WAIT] = cells.text[HOLDER] = cells.text[WHERE] = "";
    }
    if (group->moved_count)
        cells.text[IDLE] = "moved";
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        cells.text[i] = text_printable(arena, cells.text[i]);
    return cells;
}

static void widen(int *widths, const struct tui *tui, size_t first, size_t count)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t i = first; i < tui->rows.all.count && i < first + count; i++) {
        struct cells cells = fill_cells(&arena, &tui->overview, &tui->rows.all.items[i]);
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            if (*cells.text[column])
                widths[column] = MAX(widths[column], MAX(text_columns(cells.text[column]),
                                                         text_columns(headings[column])));
    }
}

/* A column with nothing in it gets no room. The widest give way until all fit. */
static void fit_columns(int *widths, const struct tui *tui, struct area area)
{
    int excess = MARKER_WIDTH - area.width - 1;
    int gaps = 0;

    widen(widths, tui, 0, MEASURED_ROWS);
    widen(widths, tui, tui->rows.scroller.top, area.height);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        widths[i] = MIN(widths[i], area.width);
        gaps += widths[i] > 0;
        excess += widths[i];
    }
    for (excess += gaps; excess > 0; excess--) {
        int *widest = widths;
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            widest = widths[i] >= *widest ? &widths[i] : widest;
        if (*widest <= NARROWEST)
            return;
        --*widest;
    }
    for (size_t i = 0; excess + gaps <= 0 && i < WHERE; i++)
        widths[i] += widths[i] > 0;
}

/* What a lock is called ends in its most telling part. */
static const char *keep_end(struct arena *arena, const char *text, int width)
{
    int excess = text_columns(text) - width;
    unsigned code = 0;

    if (excess <= 0)
        return text;
    for (; excess >= 0 && *text; excess--)
        text += text_decode(text, &code);
    return arena_printf(arena, "%s%s", glyph("…", "~"), text);
}

static void draw_cells(struct area area, const int *widths, const char *const *texts,
                       const attr_t *looks)
{
    int end = area.left + area.width;

    area.left += MARKER_WIDTH;
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        area.width = MIN(widths[i], end - area.left);
        draw_line(area, texts[i], looks[i]);
        area.left += widths[i] + (widths[i] > 0);
    }
}

static void draw_row(const struct tui *tui, struct area area, const int *widths, size_t index)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct row *row = &tui->rows.all.items[index];
    const struct node *node = row->group.members.items[0];
    struct cells cells = fill_cells(&arena, &tui->overview, row);
    bool selected = index == tui->rows.scroller.cursor;
    attr_t name = node_is_blamed(node) ? style_look(STYLE_ALARM) : 0;
    attr_t looks[COLUMN_COUNT] = {
        [THREAD] = node->role == ROLE_VICTIM ? style_look(STYLE_WARNING) : name,
        [HOLDER] = style_look(STYLE_THREAD),
        [IDLE] = row->group.moved_count ? style_look(STYLE_GOOD) : 0,
        [WHERE] = style_look(node->place->own ? STYLE_SOURCE : STYLE_FAINT),
    };
    char marker[] = { selected ? '>' : ' ', node_is_blamed(node) ? '!' : ' ', '\0' };

    if (row->group.members.count > 1)
        marker[1] = rows_is_open(&tui->rows, row) ? '-' : '+';
    for (size_t i = 0; selected && tui->focus == PANE_THREADS && i < COLUMN_COUNT; i++)
        looks[i] = A_REVERSE | (name & A_BOLD);
    cells.text[WAIT] = keep_end(&arena, cells.text[WAIT], widths[WAIT]);
    draw_line(area, marker, looks[THREAD]);
    draw_cells(area, widths, cells.text, looks);
}

static void draw_headings(const struct tui *tui, struct area area, const int *widths)
{
    const struct scroller *scroller = &tui->rows.scroller;
    attr_t looks[COLUMN_COUNT];
    char position[48];

    for (size_t i = 0; i < COLUMN_COUNT; i++)
        looks[i] = A_UNDERLINE | A_BOLD;
    draw_line(area, "", A_UNDERLINE);
    draw_cells(area, widths, headings, looks);

    int width =
        snprintf(position, sizeof position, " %zu/%zu", scroller->cursor + 1, scroller->count);
    if (scroller->count > (size_t)scroller->height && width < area.width)
        draw_line((struct area){ area.top, area.width - width, area.height, width }, position,
                  A_UNDERLINE);
}

void draw_threads(struct tui *tui, struct area area)
{
    struct area heading = take_top(&area, area.height > 1);
    int widths[COLUMN_COUNT] = { 0 };

    scroller_fit(&tui->rows.scroller, area.height);
    fit_columns(widths, tui, area);
    draw_headings(tui, heading, widths);
    if (!tui->rows.all.count)
        draw_line(area, "  No thread matches.", 0);
    for (size_t i = tui->rows.scroller.top; i < tui->rows.all.count && area.height > 0; i++)
        draw_row(tui, take_top(&area, 1), widths, i);
}
