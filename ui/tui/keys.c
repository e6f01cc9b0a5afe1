/* What each key does. One table drives both the view and its help. */
#include <limits.h>
#include <string.h>

#include "ui/formats/layout/wait_text.h"
#include "ui/tui/state.h"
#include "ui/tui/terminal.h"

static struct scroller *focused_scroller(struct tui *tui)
{
    if (tui->pager)
        return &tui->pager_sheet.scroller;
    if (tui->focus == PANE_THREADS)
        return &tui->rows.scroller;
    return tui->focus == PANE_DETAIL ? &tui->detail.scroller : &tui->graph.sheet.scroller;
}

static void move_by(struct tui *tui, int rows)
{
    scroller_move(focused_scroller(tui), rows);
    if (!tui->pager && tui->focus == PANE_GRAPH)
        follow_graph_cursor(tui);
}

static void turn_page(struct tui *tui, int direction)
{
    int height = focused_scroller(tui)->height;

    move_by(tui, direction * (height > 1 ? height - 1 : 1));
}

static void change_pane(struct tui *tui, int step)
{
    tui->focus = (tui->focus + PANE_COUNT + step) % PANE_COUNT;
}

static void toggle_pane(struct tui *tui, int pane)
{
    tui->focus = tui->focus == (enum pane)pane ? PANE_THREADS : (enum pane)pane;
}

/* Into a closed group, or else into the stack. */
static void go_in(struct tui *tui, int unused)
{
    const struct row *row = rows_selected(&tui->rows);

    (void)unused;
    if (tui->focus == PANE_THREADS && row && row->group.members.count > 1 &&
        !rows_is_open(&tui->rows, row))
        rows_open(&tui->rows, &tui->choices, true);
    else
        tui->focus = PANE_DETAIL;
}

static void go_out(struct tui *tui, int clears_filter)
{
    if (tui->focus != PANE_THREADS) {
        tui->focus = PANE_THREADS;
    } else if (clears_filter && *tui->choices.filter) {
        *tui->choices.filter = '\0';
        rows_arrange(&tui->rows, &tui->choices);
    } else {
        rows_open(&tui->rows, &tui->choices, false);
    }
}

/* The filter gives way to a thread that is asked for. */
static bool reveal(struct tui *tui, struct bookmark bookmark)
{
    if (rows_go_to(&tui->rows, &tui->choices, bookmark))
        return true;
    *tui->choices.filter = '\0';
    rows_arrange(&tui->rows, &tui->choices);
    return rows_go_to(&tui->rows, &tui->choices, bookmark);
}

static void jump_to_holder(struct tui *tui, int unused)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct row *row = rows_selected(&tui->rows);
    const struct node *waiter = row ? row->group.members.items[0] : NULL;
    const struct report_wait *wait = waiter ? waiter->thread->wait : NULL;
    struct bookmark here = rows_bookmark(&tui->rows);

    (void)unused;
    if (!wait || (!wait->holders.count && !wait->wakers.count)) {
        tui_say(tui, wait ? "No holder is known." : "This thread waits for nothing.");
        return;
    }
    const struct report_holder_list *holders = wait->holders.count ? &wait->holders : &wait->wakers;
    list_each(holder, holders) {
        const struct node *node = overview_holder(&tui->overview, waiter, holder);
        if (!node || !reveal(tui, node_bookmark(&tui->rows, node, false)))
            continue;
        if (tui->jump_count == MOST_JUMPS)
            memmove(tui->jumps, tui->jumps + 1, --tui->jump_count * sizeof here);
        tui->jumps[tui->jump_count++] = here;
        return;
    }
    tui_say(tui, "The holder is not in the list: %s.",
            holder_label(&arena, &tui->overview, waiter, holders->items));
}

static void jump_back(struct tui *tui, int unused)
{
    (void)unused;
    if (!tui->jump_count)
        tui_say(tui, "There is no jump to come back from.");
    else if (!reveal(tui, tui->jumps[--tui->jump_count]))
        tui_say(tui, "That thread is gone.");
}

enum setting { SET_GROUPING, SET_ORDER, SET_LIBRARY };

static void change_setting(struct tui *tui, int setting)
{
    static const char *const orders[SORT_COUNT] = { "blame", "name", "id", "idle time" };
    struct row_choices *choices = &tui->choices;

    if (setting == SET_LIBRARY) {
        tui->fold_library = !tui->fold_library;
        return;
    }
    if (setting == SET_GROUPING) {
        choices->ungrouped = !choices->ungrouped;
    } else {
        choices->order = (choices->order + 1) % SORT_COUNT;
        tui_say(tui, "Sorted by %s.", orders[choices->order]);
    }
    rows_arrange(&tui->rows, choices);
}

static void ask(struct tui *tui, int prompt)
{
    prompt_open(tui, prompt);
}

static void look_again(struct tui *tui, int toggles_interval)
{
    if (toggles_interval && tui->source->inspect && !tui->exited)
        tui->auto_refresh = !tui->auto_refresh;
    else
        live_refresh(tui);
}

static void save(struct tui *tui, int unused)
{
    (void)unused;
    save_report(tui, NULL);
}

static void toggle_pager(struct tui *tui, int pager)
{
    tui->pager = tui->pager == (enum pager)pager ? PAGER_NONE : (enum pager)pager;
}

static void leave(struct tui *tui, int at_once)
{
    tui->done = at_once || (!tui->pager && tui->focus == PANE_THREADS);
    if (!tui->pager)
        tui->focus = PANE_THREADS;
    tui->pager = PAGER_NONE;
}

static const struct binding {
    int keys[4];
    void (*act)(struct tui *tui, int argument);
    int argument;
    const char *names, *help; /* null if the row above covers it */
} bindings[] = {
    { { KEY_DOWN, 'j' }, move_by, 1, "Down Up  j k", "move" },
    { { KEY_UP, 'k' }, move_by, -1, NULL, NULL },
    { { KEY_NPAGE, ' ', CONTROL('d'), CONTROL('f') },
      turn_page,
      1,
      "PgDn PgUp  ^D ^U",
      "move by a page" },
    { { KEY_PPAGE, CONTROL('u'), CONTROL('b') }, turn_page, -1, NULL, NULL },
    { { KEY_HOME, 'g' }, move_by, -INT_MAX, "Home End  g G", "go to the first or the last row" },
    { { KEY_END, 'G' }, move_by, INT_MAX, NULL, NULL },
    { { '\r', KEY_RIGHT, 'l', '+' },
      go_in,
      0,
      "Enter Right  l +",
      "open a group, or step into the stack" },
    { { KEY_LEFT, 'h', '-' }, go_out, false, "Left  h -", "step out, or close the group" },
    { { '\t' }, change_pane, 1, "Tab", "go to the next pane" },
    { { KEY_BTAB }, change_pane, -1, NULL, NULL },
    { { 'w' }, jump_to_holder, 0, "w", "jump to the holder: whom this thread waits for" },
    { { 'b', KEY_BACKSPACE, 0x7f }, jump_back, 0, "b  Backspace", "come back from a jump" },
    { { 't' }, toggle_pane, PANE_GRAPH, "t", "the wait-for tree" },
    { { 'c' }, toggle_pager, PAGER_SUMMARY, "c", "the causes in full, with hints and notes" },
    { { '/', KEY_F(3) },
      ask,
      PROMPT_SEARCH,
      "/  n N",
      "search names, ids, waits and frames; next; previous" },
    { { 'n' }, search_again, 1, NULL, NULL },
    { { 'N' }, search_again, -1, NULL, NULL },
    { { '\\', '&', KEY_F(4) },
      ask,
      PROMPT_FILTER,
      "\\  Esc",
      "filter by the same; clear the filter" },
    { { KEY_ESCAPE }, go_out, true, NULL, NULL },
    { { 'f' }, change_setting, SET_LIBRARY, "f", "fold or unfold library frames" },
    { { 'u' }, change_setting, SET_GROUPING, "u", "ungroup or group equal stacks" },
    { { 'o', KEY_F(6) }, change_setting, SET_ORDER, "o", "order by blame, name, id or idle time" },
    { { 'r', 'R', KEY_F(5) },
      look_again,
      false,
      "r  a",
      "refresh; refresh every 2 seconds, or stop" },
    { { 'a' }, look_again, true, NULL, NULL },
    { { 's' }, save, 0, "s  S", "save as JSON; save as .txt, .json, .html, .dot or .folded" },
    { { 'S' }, ask, PROMPT_SAVE, NULL, NULL },
    { { '?', KEY_F(1) }, toggle_pager, PAGER_HELP, "?", "this help" },
    { { 'q', KEY_F(10) },
      leave,
      false,
      "q  Q",
      "go back to the list, and from there quit; quit at once" },
    { { 'Q', KEY_INTERRUPT }, leave, true, NULL, NULL },
};

static const struct binding *find_binding(int key)
{
    for (size_t i = 0; key && i < COUNT_OF(bindings); i++)
        for (size_t k = 0; k < COUNT_OF(bindings[i].keys); k++)
            if (bindings[i].keys[k] == key)
                return &bindings[i];
    return NULL;
}

void handle_key(struct tui *tui, int key)
{
    const struct binding *binding = find_binding(key);

    tui->done = key == KEY_HANGUP;
    if (key == CONTROL('l'))
        clearok(curscr, true);
    if (key == KEY_RESIZE)
        return;
    *tui->message = '\0';
    if (tui->prompt) {
        prompt_handle_key(tui, key);
        return;
    }
    if (!binding)
        return;

    bool closes_pager = tui->pager && binding->act != move_by && binding->act != turn_page &&
                        binding->act != toggle_pager && binding->act != leave;
    if (closes_pager)
        tui->pager = PAGER_NONE;
    if (!closes_pager || (binding->act != go_out && binding->act != go_in))
        binding->act(tui, binding->argument);
}

void add_key_help(struct page *page)
{
    for (size_t i = 0; i < COUNT_OF(bindings); i++) {
        if (!bindings[i].names)
            continue;
        page_add(page, STYLE_STRONG, " %-18s", bindings[i].names);
        page_put(page, STYLE_PLAIN, bindings[i].help);
        page_end_line(page);
    }
}
