/* Shares the screen out among the panes. */
#include <sys/param.h>

#include "ui/tui/state.h"

enum {
    LEAST_FOR_TWO_PANES = 9,
    LEAST_FOR_GRAPH = 22,  /* rows below the list */
    LEAST_FOR_SOURCE = 10, /* rows that it shares with the stack */
    WIDE = 150,            /* from here on, the source stands beside the stack */
};

static void draw_stack_and_source(struct tui *tui, struct area area)
{
    struct area source = area;
    bool beside = area.width >= WIDE;

    if (beside) {
        area.width = area.width * 3 / 5;
        source.left += area.width + 1;
        source.width -= area.width + 1;
    }

    const struct report_frame *frame = update_detail(tui, area.width);
    if (load_source(&tui->source_file, frame) && (beside || area.height >= LEAST_FOR_SOURCE)) {
        int spare = area.height - 1 - (int)tui->detail.page.lines.count;
        int most = area.height - 1 - tui->detail_essentials;
        if (!beside)
            source = take_bottom(&area, most < 2 ? 0 : MIN(MAX(area.height / 3, spare), most));
        draw_source(&tui->source_file, frame, source);
    }
    draw_detail(tui, area);
}

static void draw_panes(struct tui *tui, struct area area)
{
    bool cramped = area.height < LEAST_FOR_TWO_PANES;
    int list_height = 1 + MIN(MAX((int)tui->rows.all.count, 1), MAX(area.height / 3, 3));
    int graph_height = 1 + (int)tui->graph.sheet.page.lines.count;

    if (cramped && tui->focus == PANE_THREADS) {
        draw_threads(tui, area);
        return;
    }
    if (!cramped)
        draw_threads(tui, take_top(&area, list_height));

    bool has_graph = area.height >= LEAST_FOR_GRAPH && graph_height > 1;
    if (tui->focus == PANE_GRAPH && (!has_graph || graph_height > area.height / 3)) {
        draw_graph(tui, &area, area.height);
        return;
    }
    if (has_graph)
        draw_graph(tui, &area, area.height / 3);
    draw_stack_and_source(tui, area);
}

void draw_screen(struct tui *tui)
{
    struct area screen = { .height = LINES, .width = COLS };
    struct area bottom = take_bottom(&screen, screen.height > 2);

    erase();
    if (tui->pager) {
        draw_pager(tui, screen);
    } else {
        draw_banner(tui, &screen);
        draw_hint(tui, &screen);
        draw_panes(tui, screen);
    }
    if (tui->prompt)
        prompt_draw(tui, bottom);
    else
        draw_key_bar(tui, bottom);
    refresh();
}
