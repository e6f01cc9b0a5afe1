#include "ui/formats/layout/page.h"

#include <string.h>

#include "base/text.h"

void page_deinit(struct page *page)
{
    arena_deinit(&page->arena);
    *page = (struct page){ 0 };
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

size_t page_measure(struct page *page, const char *text)
{
    return count_characters(text_printable(&page->arena, text));
}

/* Lengthens the line in the making, and gives the new bytes to be filled. */
static char *extend(struct page *page, size_t size)
{
    __typeof__(page->pending) *line = &page->pending;

    if (line->count + size > line->capacity) {
        enum { USUAL_LINE = 256 };
        char *larger =
            arena_alloc(&page->arena, 1, line->capacity = 2 * (line->count + size) + USUAL_LINE);
        line->items = line->count ? memcpy(larger, line->items, line->count) : larger;
    }
    line->count += size;
    return line->items + line->count - size;
}

static char *add_span(struct page *page, enum style style, size_t size)
{
    char *span = extend(page, 1 + size);

    *span = (char)style;
    return span + 1;
}

void page_put(struct page *page, enum style style, const char *text)
{
    text = text_printable(&page->arena, text);

    size_t size = strlen(text);
    page->column += count_characters(text);
    if (size)
        memcpy(add_span(page, style, size), text, size);
}

void page_add(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    page_put(page, style, arena_vprintf(&page->arena, format, arguments));
    va_end(arguments);
}

void page_pad(struct page *page, size_t column)
{
    if (page->column >= column)
        return;
    memset(add_span(page, STYLE_PLAIN, column - page->column), ' ', column - page->column);
    page->column = column;
}

struct line *page_end_line(struct page *page)
{
    *extend(page, 1) = '\0';

    struct line line = { .text =
                             arena_copy(&page->arena, page->pending.items, page->pending.count) };
    page->pending.count = page->column = 0;
    return list_add(&page->arena, &page->lines, line);
}

void page_add_line(struct page *page, size_t indent, enum style style, const char *label,
                   const char *text)
{
    if (!text)
        return;
    page_pad(page, indent);
    page_add(page, style, "%s%s", label, text);
    page_end_line(page);
}

bool span_next(struct span *span)
{
    span->text += span->length;
    if (!*span->text)
        return false;
    span->style = (enum style) * span->text++;
    for (span->length = 0; (unsigned char)span->text[span->length] >= STYLE_END;)
        span->length++;
    return true;
}

void page_write(const struct page *page, FILE *out, bool color)
{
    /* No yellow, blue or white: each is unreadable on one of the usual backgrounds. */
    static const char *const codes[STYLE_END] = {
        [STYLE_STRONG] = "1",   [STYLE_FAINT] = "2",   [STYLE_ALARM] = "1;31",
        [STYLE_WARNING] = "35", [STYLE_GOOD] = "1;32", [STYLE_THREAD] = "1;36",
        [STYLE_SOURCE] = "32",
    };

    list_each(line, &page->lines) {
        for (struct span span = { .text = line->text }; span_next(&span);) {
            if (color && codes[span.style])
                fprintf(out, "\033[%sm%.*s\033[0m", codes[span.style], (int)span.length, span.text);
            else
                fwrite_unlocked(span.text, 1, span.length, out);
        }
        fputc_unlocked('\n', out);
    }
}
