#include "base/text.h"

#include <stdbool.h>
#include <string.h>

/* mbrtowc() would depend on the locale, and a report must not. */
size_t text_decode(const char *text, unsigned *code_ret)
{
    static const unsigned least[] = { 0, 0, 0x80, 0x800, 0x10000 };
    const unsigned char *bytes = (const unsigned char *)text;
    unsigned code = bytes[0];

    *code_ret = code;
    if (code < 0x80)
        return code != 0;
    if (code < 0xc0 || code > 0xf4)
        return 0;

    size_t length = 2 + (code >= 0xe0) + (code >= 0xf0);
    code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    *code_ret = code;
    return code < least[length] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000) ? 0
                                                                                        : length;
}

/* C0, C1, line separators, overrides of the writing direction, and the two that XML forbids. */
static bool is_control(unsigned code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

/* How many bytes at the start need no escape. */
static size_t clean_length(const char *text, bool keep_controls)
{
    for (size_t at = 0;;) {
        while (text[at] >= ' ' && text[at] <= '~')
            at++;

        unsigned code = 0;
        size_t length = text_decode(text + at, &code);
        if (!length || (!keep_controls && is_control(code)))
            return at;
        at += length;
    }
}

static const char *escape(struct arena *arena, const char *text, bool keep_controls)
{
    static const char named[] = "\n\r\t";

    if (!text || !text[clean_length(text, keep_controls)])
        return text;

    char *escaped = arena_alloc(arena, strlen(text) + 1, strlen("\\xNN"));
    for (char *end = escaped;; text++) {
        size_t clean = clean_length(text, keep_controls);
        end = mempcpy(end, text, clean);
        text += clean;
        if (!*text)
            return escaped;

        const char *name = strchr(named, *text);
        end += name ? snprintf(end, 3, "\\%c", "nrt"[name - named])
                    : snprintf(end, 5, "\\x%02x", (unsigned char)*text);
    }
}

const char *text_printable(struct arena *arena, const char *text)
{
    return escape(arena, text, false);
}

const char *text_valid_utf8(struct arena *arena, const char *text)
{
    return escape(arena, text, true);
}

void text_put(FILE *out, const char *text)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    if (text)
        fputs(text_printable(&arena, text), out);
}

void text_put_markup(FILE *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = { "&amp;", "&lt;", "&gt;", "&quot;", "&#39;" };
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (text = text_printable(&arena, text); text && *text;) {
        size_t plain = strcspn(text, special);
        fwrite(text, 1, plain, out);
        text += plain;
        if (*text)
            fputs(entities[strchr(special, *text++) - special], out);
    }
}
