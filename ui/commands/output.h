/* The options that say how and where reports are written. */
#pragma once

#include "base/output_file.h"
#include "ui/cli/options.h"
#include "ui/formats/format.h"

enum color_choice { COLOR_AUTO, COLOR_ALWAYS, COLOR_NEVER };

/* A zeroed one is the default: text on standard output. */
struct output {
    const struct format *format; /* null until it is chosen */
    const char *path;            /* null for standard output */
    enum color_choice color;
    struct render_options render;

    struct arena arena;
    struct output_file file; /* open from output_open() or the first write until output_finish() */
};

/* --format, --output, --color, --no-group, --thread and --grep, for a `struct output`. */
extern const struct option_row output_option_rows[];

/* Abandons a file that was not finished. */
void output_deinit(struct output *output);

/* Whether the ncurses view should open: there is a terminal, and no format or file was named. */
bool output_is_interactive(const struct output *output);

/* Call it after parsing. Fills in `format` and `render.color`. */
void output_settle(struct output *output);

/* Opens the file before the first write would, to learn early that it cannot be written. */
struct error *output_open(struct output *output) MUST_CHECK;
/* Several reports in one call are merged. Each further call appends. */
struct error *output_write(struct output *output, const struct report *reports, size_t count)
    MUST_CHECK;
/* Puts the file in place. */
struct error *output_finish(struct output *output) MUST_CHECK;
