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

static void append(struct page *page, char byte)
{
    list_add(&page->arena, &page->pending, byte);
}

void page_put(struct page *page, enum style style, const char *text)
{
    text = text_printable(&page->arena, text);
    page->column += count_characters(text);
    if (*text)
        append(page, (char)style);
    for (; *text; text++)
        append(page, *text);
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
    if (page->column < column)
        append(page, STYLE_PLAIN);
    for (; page->column < column; page->column++)
        append(page, ' ');
}

struct line *page_end_line(struct page *page)
{
    append(page, '\0');

    struct line line = { .text = arena_strdup(&page->arena, page->pending.items) };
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
