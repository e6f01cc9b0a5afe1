/* Drawing on the screen. Nothing is drawn outside its area, however small that is. */
#pragma once

#include <curses.h>

#include "ui/formats/layout/page.h"

struct area {
    int top, left, height, width;
};

/* Cuts rows off the top or the bottom of `area`, or as many as it has. */
struct area take_top(struct area *area, int height);
struct area take_bottom(struct area *area, int height);

void canvas_start(bool color);
/* Whichever the locale can show. */
const char *glyph(const char *unicode, const char *ascii);
attr_t style_look(enum style style);
attr_t banner_look(enum verdict verdict, bool has_leads);

/* The columns that printable text takes. */
int text_columns(const char *text);

/*
 * Fills the first row of `area` with a line of a page, or with other text that is printable. A
 * `look` other than 0 replaces the line's colours.
 */
void draw_line(struct area area, const char *text, attr_t look);
/* A rule across the first row, with a title in it. */
void draw_title(struct area area, const char *title, bool focused);

/* Breaks the page's lines at spaces, so that they fit. The first part keeps the line's frame. */
void page_wrap(struct page *page, int width);

/* A position among `count` rows, and the first of them that is on the screen. */
struct scroller {
    size_t cursor, top, count;
    int height; /* when it was last drawn */
};

void scroller_move(struct scroller *scroller, long rows);
/* Scrolls as little as it takes to show the cursor. */
void scroller_fit(struct scroller *scroller, int height);
/* Draws from `top` on, with the cursor's line in `look`. */
void draw_page(struct area area, const struct page *page, const struct scroller *scroller,
               attr_t look);
