#include "tests/unit/render.h"

#include <stdlib.h>

const char *render(struct arena *arena, const struct format *format, const struct report *reports,
                   size_t count, bool ungrouped)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);

    format->write(out, reports, count, &(struct render_options){ .ungrouped = ungrouped });
    fclose(out);

    const char *copy = arena_strdup(arena, text);
    free(text);
    return copy;
}
