#include "ui/tui/canvas.h"

#include <langinfo.h>
#include <string.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/strings.h"
#include "base/text.h"

enum { PAIR_RED = 1, PAIR_MAGENTA, PAIR_GREEN, PAIR_CYAN, PAIR_HANG, PAIR_HEALTHY };

static bool has_unicode, has_color;

struct area take_top(struct area *area, int height)
{
    struct area part = *area;

    part.height = MAX(0, MIN(height, area->height));
    area->top += part.height;
    area->height -= part.height;
    return part;
}

struct area take_bottom(struct area *area, int height)
{
    struct area part = *area;

    *area = take_top(&part, part.height - height);
    return part;
}

void canvas_start(bool color)
{
    has_unicode = string_is(nl_langinfo(CODESET), "UTF-8");
    /* On the terminal's own background, so that light and dark both work. */
    has_color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
    if (!has_color)
        return;
    init_pair(PAIR_RED, COLOR_RED, -1);
    init_pair(PAIR_MAGENTA, COLOR_MAGENTA, -1);
    init_pair(PAIR_GREEN, COLOR_GREEN, -1);
    init_pair(PAIR_CYAN, COLOR_CYAN, -1);
    init_pair(PAIR_HANG, COLOR_WHITE, COLOR_RED);
    init_pair(PAIR_HEALTHY, COLOR_BLACK, COLOR_GREEN);
}

const char *glyph(const char *unicode, const char *ascii)
{
    return has_unicode ? unicode : ascii;
}

attr_t style_look(enum style style)
{
    static const struct {
        attr_t weight;
        int pair;
    } looks[STYLE_END] = {
        [STYLE_STRONG] = { A_BOLD, 0 },        [STYLE_FAINT] = { A_DIM, 0 },
        [STYLE_ALARM] = { A_BOLD, PAIR_RED },  [STYLE_WARNING] = { 0, PAIR_MAGENTA },
        [STYLE_GOOD] = { A_BOLD, PAIR_GREEN }, [STYLE_THREAD] = { 0, PAIR_CYAN },
        [STYLE_SOURCE] = { 0, PAIR_GREEN },
    };

    return looks[style].weight | (has_color ? COLOR_PAIR(looks[style].pair) : 0);
}

attr_t banner_look(enum verdict verdict, bool has_leads)
{
    if (!has_color || verdict == VERDICT_ASLEEP || (verdict == VERDICT_HEALTHY && has_leads))
        return A_REVERSE | A_BOLD;
    return verdict_is_hang(verdict) ? COLOR_PAIR(PAIR_HANG) | A_BOLD : COLOR_PAIR(PAIR_HEALTHY);
}

/* A character of a line, or a change of style, which takes no columns. */
struct letter {
    size_t size;
    int columns;
    bool is_style, showable;
};

static struct letter read_letter(const char *text)
{
    unsigned code = 0;
    size_t size = text_decode(text, &code);

    if (code < STYLE_END)
        return (struct letter){ .size = 1, .is_style = true };

    int columns = size && (has_unicode || code < 0x80) ? wcwidth((wchar_t)code) : -1;
    return (struct letter){ size ? size : 1, columns < 0 ? 1 : columns, false, columns >= 0 };
}

int text_columns(const char *text)
{
    int columns = 0;

    for (struct letter letter; *text; text += letter.size) {
        letter = read_letter(text);
        columns += letter.columns;
    }
    return columns;
}

void draw_line(struct area area, const char *text, attr_t look)
{
    if (area.height < 1 || area.width < 1)
        return;

    bool cut = text_columns(text) > area.width;
    int room = area.width - cut;
    mvhline(area.top, area.left, ' ' | look, area.width);
    attrset(look);
    for (struct letter letter; *text; text += letter.size) {
        letter = read_letter(text);
        room -= letter.columns;
        if (room < 0)
            break;
        if (letter.showable)
            addnstr(text, (int)letter.size);
        else if (!letter.is_style)
            addch('?');
        else
            attrset(look ? look | (style_look((enum style) * text) & A_BOLD)
                         : style_look((enum style) * text));
    }
    if (cut)
        addstr(glyph("…", "~"));
    attrset(A_NORMAL);
}

void draw_title(struct area area, const char *title, bool focused)
{
    if (area.height < 1)
        return;
    attrset(A_DIM);
    for (int x = 0; x < area.width; x++)
        mvaddstr(area.top, area.left + x, glyph("─", "-"));
    area.left++;
    area.width = MIN(area.width - 1, text_columns(title));
    draw_line(area, title, focused ? A_REVERSE : 0);
}

/* How many bytes of `text` go on one row: up to the last space that fits, if there is one. */
static size_t find_break(const char *text, int room, char *style)
{
    size_t at = 0;
    size_t space = 0;
    bool in_text = false;

    for (struct letter letter; text[at]; at += letter.size) {
        letter = read_letter(text + at);
        if (text[at] == ' ' && in_text)
            space = at;
        in_text |= !letter.is_style && text[at] != ' ';
        room -= letter.columns;
        if (room < 0 && at) {
            at = space > at / 3 ? space : at;
            break;
        }
    }
    for (size_t i = 0; i < at; i++)
        if ((unsigned char)text[i] < STYLE_END)
            *style = text[i];
    return at;
}

static int indent_of(const char *text)
{
    int indent = 0;

    for (; *text && (unsigned char)*text <= ' '; text++)
        indent += *text == ' ';
    return indent;
}

void page_wrap(struct page *page, int width)
{
    __typeof__(page->lines) whole = page->lines;

    page->lines.items = NULL;
    page->lines.count = page->lines.capacity = 0;
    list_each(line, &whole) {
        int hanging = MIN(line->frame ? 8 : indent_of(line->text) + 2, width / 3);
        const char *rest = line->text;
        char style = STYLE_PLAIN;
        do {
            bool first = rest == line->text;
            int indent = first ? 0 : hanging;
            char opening = style;
            size_t size = find_break(rest, width - indent, &style);
            list_add(&page->arena, &page->lines,
                     (struct line){ arena_printf(&page->arena, "%c%*s%.*s", opening, indent, "",
                                                 (int)size, rest),
                                    first ? line->frame : NULL });
            rest += size + strspn(rest + size, " ");
        } while (*rest);
    }
}

void scroller_move(struct scroller *scroller, long rows)
{
    long last = MAX((long)scroller->count - 1, 0);

    scroller->cursor = MAX(0, MIN((long)scroller->cursor + rows, last));
}

void scroller_fit(struct scroller *scroller, int height)
{
    size_t rows = MAX(height, 1);

    scroller_move(scroller, 0);
    scroller->height = height;
    scroller->top = MIN(scroller->top, scroller->count > rows ? scroller->count - rows : 0);
    scroller->top = MIN(scroller->top, scroller->cursor);
    if (scroller->cursor >= scroller->top + rows)
        scroller->top = scroller->cursor - rows + 1;
}

void draw_page(struct area area, const struct page *page, const struct scroller *scroller,
               attr_t look)
{
    for (size_t i = scroller->top; i < page->lines.count && area.height > 0; i++)
        draw_line(take_top(&area, 1), page->lines.items[i].text, i == scroller->cursor ? look : 0);
}
