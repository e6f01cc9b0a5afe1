#include "ui/tui/fit.h"

#include <string.h>

#include "base/strings.h"
#include "base/text.h"
#include "ui/tui/canvas.h"

enum { ADDRESS_DIGITS = 4, SHORTEST_FUNCTION = 12 };

static const char *ellipsis(void)
{
    return glyph("…", "~");
}

const char *fit_end(struct arena *arena, const char *text, int width)
{
    int excess = text_columns(text) - width;
    unsigned code = 0;

    if (excess <= 0)
        return text;
    /* One more, for the ellipsis. */
    for (excess++; excess > 0 && *text;) {
        size_t size = text_decode(text, &code);
        excess -= text_columns(arena_strndup(arena, text, size));
        text += size;
    }

    size_t fragment = strcspn(text - 1, " :.");
    if (fragment <= strlen(text) / 2)
        text += fragment + strspn(text + fragment, ":.");
    return arena_printf(arena, "%s%s", ellipsis(), text);
}

const char *fit_object(struct arena *arena, const char *text, int width)
{
    const char *address = strstr(text, "0x");
    size_t digits = address ? strspn(address + 2, "0123456789abcdef") : 0;

    if (text_columns(text) > width && digits > ADDRESS_DIGITS) {
        char *start = arena_strndup(arena, text, address - text);
        if (string_ends_with(start, " at "))
            start[strlen(start) - strlen("at ")] = '\0';
        text =
            arena_printf(arena, "%s%s%s", start, ellipsis(), address + 2 + digits - ADDRESS_DIGITS);
    }
    if (text_columns(text) > width && string_starts_with(text, "the "))
        text += strlen("the ");
    return fit_end(arena, text, width);
}

const char *fit_place(struct arena *arena, const char *function, const char *source, int width)
{
    int room = width - text_columns(source) - 1;

    if (!*source)
        return fit_end(arena, function, width);

    /* The last few letters of a name say nothing, but all that follows its scopes does. */
    const char *own_name = function + strlen(function);
    while (own_name > function && !strchr(":.", own_name[-1]))
        own_name--;
    if (room < SHORTEST_FUNCTION && room < text_columns(own_name) + (own_name > function))
        return fit_end(arena, source, width);
    return arena_printf(arena, "%s %s", fit_end(arena, function, room), source);
}
