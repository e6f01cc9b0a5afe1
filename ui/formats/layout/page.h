/*
 * Lines of styled text, which the text report, the web page and the interactive view all show.
 * Whatever is added is escaped, so the only control bytes in a line are its changes of style.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "inspector/report/report.h"

enum style {
    STYLE_PLAIN = 1,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_ALARM,
    STYLE_WARNING,
    STYLE_GOOD,
    STYLE_THREAD,
    STYLE_SOURCE,
    STYLE_END,
};

struct line {
    const char *text;
    const struct report_frame *frame; /* the one that it shows, if any */
};

/* A zeroed page is empty and ready. */
struct page {
    struct arena arena; /* also for the strings that go into it */
    struct LIST_OF(struct line) lines;
    struct LIST_OF(char) pending;
    size_t column;
};

void page_deinit(struct page *page);

/* Appends to the line in the making. */
void page_put(struct page *page, enum style style, const char *text);
void page_add(struct page *page, enum style style, const char *format, ...) PRINTF(3, 4);
/* Appends spaces up to `column`, if the line is not there yet. */
void page_pad(struct page *page, size_t column);
struct line *page_end_line(struct page *page);
/* A whole line: `label`, which may be empty, and then `text`. Nothing if `text` is null. */
void page_add_line(struct page *page, size_t indent, enum style style, const char *label,
                   const char *text);

/* How many characters `text` has once it is escaped. */
size_t page_measure(struct page *page, const char *text);

/* A run of one style. Start with `(struct span){ .text = line->text }`. */
struct span {
    enum style style;
    const char *text;
    size_t length;
};

/* Moves to the next run; false at the end of the line. */
bool span_next(struct span *span);

void page_write(const struct page *page, FILE *out, bool color);
