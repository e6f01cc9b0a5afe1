#include "ui/cli/progress_line.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/strings.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"
/* A line that wrapped could not be erased. */
#define WITHOUT_WRAPPING(text) "\033[?7l" text "\033[?7h"

struct progress_line progress_line_start(void)
{
    bool watched = tcgetpgrp(STDERR_FILENO) == getpgrp() && !string_is(getenv("TERM"), "dumb");

    return (struct progress_line){ .next_drawing =
                                       watched ? clock_now() + 500 * MILLISECOND : INT64_MAX };
}

bool progress_line_update(void *context, const char *activity, size_t done, size_t total)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct progress_line *line = context;
    int64_t now = clock_now();

    if (now < line->next_drawing)
        return true;
    fprintf(stderr, ERASE_LINE WITHOUT_WRAPPING("hangtrace: %s%s"),
            text_printable(&arena, activity),
            total ? arena_printf(&arena, " (%zu of %zu)", done, total) : "");
    line->shown = true;
    line->next_drawing = now + 100 * MILLISECOND;
    return true;
}

void progress_line_erase(struct progress_line *line)
{
    if (line->shown)
        fputs(ERASE_LINE, stderr);
    line->shown = false;
}
