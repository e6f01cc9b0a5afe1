/* Command-line options as tables, which drive both the parser and --help. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "base/error.h"

/* Stores `text`, which is null for an option without a value. The error need not name the option.
 */
typedef struct error *option_parser(const char *text, void *field);

option_parser option_flag;     /* bool: sets it */
option_parser option_text;     /* const char *: not empty */
option_parser option_pattern;  /* the same, but only once, so that none is dropped unnoticed */
option_parser option_duration; /* int64_t: see parse_duration */
option_parser option_count;    /* int: 1 or more */

struct option_row {
    const char *name;       /* without the dashes */
    char letter;            /* or 0 */
    const char *value_name; /* "DURATION"; null if it takes no value */
    const char *help;       /* wrapped when printed */
    option_parser *parse;
    size_t offset; /* of its field in the group's struct */
};

struct option_group {
    const char *title;             /* null to go on under the one before */
    const struct option_row *rows; /* up to a zeroed one */
    size_t offset;                 /* of the group's struct in the command's settings */
};

struct operands {
    char **items; /* the end of argv, so a null follows them */
    size_t count;
    bool help; /* -h or --help was given; then nothing after it was read */
};

/*
 * Reads argv[1...] into `settings` by `groups`, which end with a zeroed one. With `in_order`, the
 * first operand ends the options; otherwise the two may be mixed.
 */
struct error *options_parse(const struct option_group *groups, bool in_order, int argc, char **argv,
                            void *settings, struct operands *ret) MUST_CHECK;

void options_print(const struct option_group *groups, FILE *out);
