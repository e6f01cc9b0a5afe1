/* The selected thread: what it waits for, the evidence, its stack and arguments. */
#include <string.h>

#include "base/strings.h"
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/stack_text.h"
#include "ui/tui/state.h"

const struct report_frame *find_holder_site(const struct overview *overview,
                                            const struct node *waiter)
{
    const struct report_wait *wait = waiter->thread->wait;

    if (!wait || !wait->address || wait->holders.count != 1)
        return NULL;

    /* An address means nothing in another process. */
    const struct node *holder = overview_holder(overview, waiter, wait->holders.items);
    if (!holder || holder->process != waiter->process)
        return NULL;
    list_each(hold, &holder->thread->holds)
        if (hold->address == wait->address && hold->taken_at && hold->taken_at->file)
            return hold->taken_at;
    return NULL;
}

/* It goes on from the line at `index`, which names the holder. */
static void insert_holder_site(struct page *page, size_t index, const struct report_frame *site)
{
    page_add(page, STYLE_PLAIN, "      its holder took it at ");
    page_put(page, STYLE_SOURCE, frame_source(&page->arena, site));

    struct line line = { page_end_line(page)->text, site };
    struct line *next = &page->lines.items[index + 1];
    memmove(next + 1, next, (page->lines.count - index - 2) * sizeof line);
    *next = line;
}

/* The line that shows `frame`, or else the first. */
static size_t find_line(const struct page *page, const struct report_frame *frame)
{
    for (size_t i = 0; frame && i < page->lines.count; i++)
        if (page->lines.items[i].frame == frame)
            return i;
    return 0;
}

static void lay_out(struct tui *tui, const struct group *group, int width)
{
    struct page *page = &tui->detail.page;
    const struct node *node = group->members.items[0];

    if (group->folded)
        page_add_line(page, 2, STYLE_FAINT, "", "Open this row to see each thread. The first:");
    struct group first = group_of_one(group->members.items);
    add_group_state(page, &tui->overview, group->folded ? &first : group);

    const struct report_frame *site = find_holder_site(&tui->overview, node);
    if (site && !group->folded &&
        !string_contains(node->thread->wait->holders.items->evidence,
                         frame_source(&page->arena, site)))
        insert_holder_site(page, 0, site);
    add_stack(page, node,
              &(struct stack_options){
                  .fold_recursion = true, .fold_library = tui->fold_library, .width = width });
    page_wrap(page, width);
    tui->detail.scroller.count = page->lines.count;
}

const struct report_frame *update_detail(struct tui *tui, int width)
{
    const struct row *row = rows_selected(&tui->rows);
    struct sheet *sheet = &tui->detail;
    struct bookmark bookmark = rows_bookmark(&tui->rows);
    uint64_t subject = hash_word(hash_word(bookmark.report, bookmark.party),
                                 2 * (row ? row->group.members.count : 0) + tui->fold_library);
    bool is_new = subject != sheet->subject;

    if (sheet_is_stale(sheet, subject, width) && row) {
        const struct report_frame *own = stack_telling_frame(row->group.members.items[0]->stack);
        lay_out(tui, &row->group, width);
        if (is_new)
            sheet->scroller.cursor = find_line(&sheet->page, own);
        /* A frame with a long name takes two lines. */
        tui->detail_essentials = (int)find_line(&sheet->page, own) + 2;
    }
    if (!row)
        return NULL;
    scroller_move(&sheet->scroller, 0);
    for (size_t i = sheet->scroller.cursor + 1; i-- > 0;)
        if (sheet->page.lines.items[i].frame)
            return sheet->page.lines.items[i].frame;
    return NULL;
}

static const char *make_title(struct page *page, const struct tui *tui, const struct group *group)
{
    const struct node *node = group->members.items[0];

    page_add(page, STYLE_PLAIN, " ");
    if (node->cause)
        page_add(page, node_is_blamed(node) ? STYLE_ALARM : STYLE_WARNING,
                 node_is_blamed(node)         ? "Culprit: "
                 : node->cause->finding->lead ? "Lead: "
                                              : "Stuck: ");
    add_group_title(page, &tui->overview, group, 2);
    return arena_printf(&page->arena, "%s ", page->lines.items->text);
}

void draw_detail(struct tui *tui, struct area area)
{
    CLEANUP(page_deinit) struct page title = { 0 };
    const struct row *row = rows_selected(&tui->rows);
    struct scroller *scroller = &tui->detail.scroller;
    bool focused = tui->focus == PANE_DETAIL;

    struct area rule = take_top(&area, 1);
    if (focused)
        scroller_fit(scroller, area.height);
    draw_title(rule, row ? make_title(&title, tui, &row->group) : "", focused);
    draw_page(area, &tui->detail.page, scroller, focused ? A_REVERSE : 0);

    const char *more = glyph(" ↓ more ", " v more ");
    int left = rule.width - text_columns(more);
    if (left > 0 && scroller->top + area.height < scroller->count)
        draw_line((struct area){ rule.top, rule.left + left, rule.height, text_columns(more) },
                  more, A_DIM);
}
