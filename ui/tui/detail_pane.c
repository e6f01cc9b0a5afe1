/* The selected thread: what it waits for, the evidence, its stack and arguments. */
#include "inspector/report/labels.h"
#include "ui/formats/layout/grouping.h"
#include "ui/formats/layout/stack_text.h"
#include "ui/tui/state.h"

static void lay_out(struct tui *tui, const struct group *group, int width)
{
    struct page *page = &tui->detail.page;
    const struct node *node = group->members.items[0];

    if (group->folded)
        page_add_line(page, 2, STYLE_FAINT, "", "Open this row to see each thread. The first:");
    struct group first = group_of_one(group->members.items);
    add_group_state(page, &tui->overview, group->folded ? &first : group);
    add_stack(page, node,
              &(struct stack_options){
                  .fold_recursion = true, .fold_library = tui->fold_library, .width = width });
    if (node->role == ROLE_CULPRIT && node->cause->finding->hint) {
        page_end_line(page);
        page_add_line(page, 2, STYLE_PLAIN, "Hint: ", node->cause->finding->hint);
    }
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
        for (size_t i = 0; is_new && own && i < sheet->page.lines.count; i++)
            if (sheet->page.lines.items[i].frame == own)
                sheet->scroller.cursor = i;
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

    draw_title(take_top(&area, 1), row ? make_title(&title, tui, &row->group) : "", focused);
    if (focused)
        scroller_fit(scroller, area.height);
    draw_page(area, &tui->detail.page, scroller, focused ? A_REVERSE : 0);
    if (area.height > 0 && scroller->top + area.height < scroller->count) {
        const char *more = glyph(" ↓ more", " v more");
        struct area corner = take_bottom(&area, 1);
        corner.width = area.width > text_columns(more) ? text_columns(more) : 0;
        corner.left += area.width - corner.width;
        draw_line(corner, more, A_DIM);
    }
}
