/* A place in JSON text, which may be far larger than the part of it that is in memory. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

struct json_cursor {
    const char *name;             /* for messages */
    const char *start, *at, *end; /* the text at hand; any call below may move it */
    int file;                     /* has the rest of the text; or -1 */
    char *buffer;
    size_t capacity;
    size_t dropped_bytes, dropped_lines; /* before `start` */
    int read_error;                      /* an errno, which has ended the text early */
};

struct json_cursor json_cursor_on_text(const char *name, const char *text, size_t size);
/* Has the start of the file at hand. Past LARGEST_REPORT_FILE bytes, `read_error` is EFBIG. */
struct json_cursor json_cursor_on_file(const char *name, int file);
void json_cursor_deinit(struct json_cursor *cursor);

/* Brings all the rest of the text to hand. */
void json_cursor_read_all(struct json_cursor *cursor);

/* Passes white space and byte order marks, and gives the next byte, or -1 at the end. */
int json_cursor_peek(struct json_cursor *cursor);
/* The same, but also passes the next byte if it is `byte`. Returns whether it was. */
bool json_cursor_take(struct json_cursor *cursor, char byte);

/* Parses one value. The caller owns the result. */
struct error *json_cursor_load(struct json_cursor *cursor, json_t **ret) MUST_CHECK;

/* Says that the text here has this problem, or else, at its end, that it is cut short. */
struct error *json_cursor_error(struct json_cursor *cursor, const char *problem) MUST_CHECK;
