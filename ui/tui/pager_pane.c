/* The pages that fill the screen: the causes in full, and the help. */
#include <sys/param.h>

#include "ui/formats/layout/cause_text.h"
#include "ui/formats/layout/notes_text.h"
#include "ui/tui/state.h"

static void add_help(struct page *page)
{
    page_add(page, STYLE_PLAIN, " Culprits come first and are marked ");
    page_add(page, STYLE_ALARM, "!");
    page_add(page, STYLE_PLAIN, ", then ");
    page_add(page, STYLE_WARNING, "their victims");
    page_add(page, STYLE_PLAIN, ", then the rest.");
    page_end_line(page);
    page_add_line(page, 1, STYLE_PLAIN, "",
                  "A ? marks a lead, and + a group. The target runs freely while you read.");
    page_end_line(page);
    add_key_help(page);
}

void draw_pager(struct tui *tui, struct area area)
{
    struct sheet *sheet = &tui->pager_sheet;

    if (sheet_is_stale(sheet, tui->pager, area.width)) {
        if (tui->pager == PAGER_HELP) {
            add_help(&sheet->page);
        } else {
            add_causes(&sheet->page, &tui->overview);
            page_end_line(&sheet->page);
            add_notes(&sheet->page, &tui->overview);
        }
        page_wrap(&sheet->page, area.width);
    }

    /* There is no cursor to see, so it stands for the top line. */
    sheet->scroller.count = MAX((long)sheet->page.lines.count - area.height + 1, 1);
    sheet->scroller.height = area.height;
    scroller_move(&sheet->scroller, 0);
    sheet->scroller.top = sheet->scroller.cursor;
    draw_page(area, &sheet->page, &sheet->scroller, 0);
}
