/* A line on standard error that shows how long work is getting on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct progress_line {
    int64_t next_drawing; /* never, unless standard error is a terminal that we are in front of */
    bool shown;
};

/* Work that ends within half a second shows nothing. */
struct progress_line progress_line_start(void);
/* For `inspect_options.progress`, with a `struct progress_line` as the context. Always true. */
bool progress_line_update(void *context, const char *activity, size_t done, size_t total);
void progress_line_erase(struct progress_line *line);
