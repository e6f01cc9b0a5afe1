/* The list of threads. Only the rows on the screen are looked at, so their number costs nothing. */
#include <limits.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/wait_text.h"
#include "ui/tui/fit.h"
#include "ui/tui/state.h"

enum column { THREAD, ID, PROCESS, WAIT, HOLDER, IDLE, WHERE, COLUMN_COUNT };

enum {
    MARKER_WIDTH = 2,
    MEASURED_ROWS = 64,
    NARROWEST = 7,
    HOLDER_SHARE = 8, /* a holder's name may take one part in so many of the width */
};

static const char *const headings[COLUMN_COUNT] = {
    "THREAD", "ID", "PROCESS", "WAITS FOR", "HELD BY", "IDLE", "WHERE",
};

struct cells {
    const char *text[COLUMN_COUNT];
    const char *function, *source; /* the two parts of WHERE */
};

static const char *id_cell(struct arena *arena, const struct node *node)
{
    return arena_printf(arena, "%s%lld", node->thread->task ? "task " : "", node_id(node));
}

/* Its name if that is short and its own, and otherwise what the ID column has. */
static const char *name_holder(struct arena *arena, const struct tui *tui,
                               const struct node *waiter, const struct report_holder *holder)
{
    if (!holder->alive)
        return "(gone)";
    if (holder_is_process(holder))
        return holder->pid == waiter->process->pid ? "own process"
                                                   : arena_printf(arena, "pid %d", holder->pid);

    const struct node *node = overview_holder(&tui->overview, waiter, holder);
    if (!node)
        return holder->task ? "a task" : arena_printf(arena, "tid %d", holder->tid);

    const char *name = text_printable(arena, thread_name(node->thread));
    bool names_it = name && *name && text_columns(name) <= COLS / HOLDER_SHARE &&
                    !rows_name_is_shared(&tui->rows, node);
    return names_it ? name : id_cell(arena, node);
}

static const char *holder_cell(struct arena *arena, const struct tui *tui,
                               const struct group *group)
{
    const struct node *node = group->members.items[0];
    const struct report_wait *wait = node->thread->wait;

    if (!wait)
        return "";
    if (!group->same_wait)
        return wait->holders.count ? "several" : "";

    const struct report_holder_list *holders = wait->holders.count ? &wait->holders : &wait->wakers;
    if (!holders->count)
        return wait->candidates.count || wait_kind_is_lock(wait->kind) ? "unknown" : "";

    const char *name = name_holder(arena, tui, node, holders->items);
    if (holders->count > 1)
        name = arena_printf(arena, "%s +%zu", name, holders->count - 1);
    return wait->holders.count ? name : arena_printf(arena, "waker %s", name);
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
    const struct node *first = group->members.items[0];

    if (overview->process_count < 2)
        return "";
    /* The ID column has the pid of a process's first thread, so its title says more. */
    if (node_title(first))
        return node_title(first);
    return group->processes ? group->processes : name_processes(arena, overview, &group->members);
}

static struct cells fill_cells(struct arena *arena, const struct tui *tui, const struct row *row)
{
    const struct group *group = &row->group;
    const struct node *node = group->members.items[0];
    const struct report_frame *frame = group->folded ? NULL : stack_telling_frame(node->stack);
    const char *name = thread_name(node->thread) ? thread_name(node->thread) : "";
    size_t count = group->members.count;
    struct cells cells = {
        .function = frame ? text_printable(arena, frame_brief_name(arena, frame)) : "",
        .source = frame ? text_printable(arena, frame_source(arena, frame)) : "",
        .text = {
            [THREAD] = row->is_member ? arena_printf(arena, "  %s", name) : name,
            [ID] = count > 1 ? arena_printf(arena, "%s%zu", glyph("×", "x"), count)
                             : id_cell(arena, node),
            [PROCESS] = process_cell(arena, &tui->overview, group),
            [WAIT] = wait_cell(arena, group),
            [HOLDER] = holder_cell(arena, tui, group),
            [IDLE] = group->idle_seconds < 0 ? "" : seconds_brief(arena, group->idle_seconds),
        },
    };

    cells.text[WHERE] = fit_place(arena, cells.function, cells.source, INT_MAX);
    if (group->folded) {
        cells.text[THREAD] = "(housekeeping)";
        cells.text[WAIT] = cells.text[HOLDER] = "";
    }
    if (group->moved_count)
        cells.text[IDLE] = "moved";
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        cells.text[i] = text_printable(arena, cells.text[i]);
    return cells;
}

/* Raises each column's width to what these rows need, and `least` to what must not be cut. */
static void widen(int *widths, int *least, const struct tui *tui, size_t first, size_t count)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (size_t i = first; i < tui->rows.all.count && i < first + count; i++) {
        const struct row *row = &tui->rows.all.items[i];
        struct cells cells = fill_cells(&arena, tui, row);
        for (size_t column = 0; column < COLUMN_COUNT; column++)
            if (*cells.text[column])
                widths[column] = MAX(widths[column], MAX(text_columns(cells.text[column]),
                                                         text_columns(headings[column])));
        if (row->group.members.items[0]->place->own)
            least[WHERE] = MAX(least[WHERE], MIN(text_columns(cells.source), COLS / 3));
    }
    least[ID] = widths[ID];
    least[HOLDER] = MIN(widths[HOLDER], COLS / 6);
}

/* A column with nothing in it gets no room. The widest give way until all fit. */
static void fit_columns(int *widths, const struct tui *tui, struct area area)
{
    int least[COLUMN_COUNT] = { 0 };
    int excess = MARKER_WIDTH - area.width - 1;
    int gaps = 0;

    widen(widths, least, tui, 0, MEASURED_ROWS);
    widen(widths, least, tui, tui->rows.scroller.top, area.height);
    for (size_t i = 0; i < COLUMN_COUNT; i++) {
        widths[i] = MIN(widths[i], area.width);
        gaps += widths[i] > 0;
        excess += widths[i];
    }
    for (excess += gaps; excess > 0; excess--) {
        int *widest = NULL;
        for (size_t i = 0; i < COLUMN_COUNT; i++)
            if (widths[i] > MAX(least[i], NARROWEST) && (!widest || widths[i] >= *widest))
                widest = &widths[i];
        if (!widest)
            return;
        --*widest;
    }
    for (size_t i = 0; excess + gaps <= 0 && i < WHERE; i++)
        widths[i] += widths[i] > 0;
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
    struct cells cells = fill_cells(&arena, tui, row);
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
    else if (node->role == ROLE_CULPRIT && node->cause->finding->lead)
        marker[1] = '?';
    for (size_t i = 0; selected && tui->focus == PANE_THREADS && i < COLUMN_COUNT; i++)
        looks[i] = A_REVERSE | (name & A_BOLD);
    if (node_title(node))
        cells.text[PROCESS] = fit_end(&arena, cells.text[PROCESS], widths[PROCESS]);
    cells.text[WAIT] = fit_object(&arena, cells.text[WAIT], widths[WAIT]);
    cells.text[WHERE] = fit_place(&arena, cells.function, cells.source, widths[WHERE]);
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
