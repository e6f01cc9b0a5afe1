#include "ui/formats/json_cursor.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "ui/formats/json_reader.h"

enum {
    FIRST_CAPACITY = 64 << 10,
    LONGEST_CHARACTER = 4, /* in UTF-8 */
};

static size_t count_lines(const char *start, const char *end)
{
    size_t count = 0;

    for (; start < end && (start = memchr(start, '\n', end - start)); start++)
        count++;
    return count;
}

/* Drops what the cursor has passed, and fills the buffer. False if the text had already ended. */
static bool read_more(struct json_cursor *cursor)
{
    size_t size = cursor->end - cursor->at;

    if (cursor->file < 0)
        return false;
    cursor->dropped_bytes += cursor->at - cursor->start;
    cursor->dropped_lines += count_lines(cursor->start, cursor->at);
    memmove(cursor->buffer, cursor->at, size);
    if (size > cursor->capacity / 2) {
        cursor->capacity *= 2;
        cursor->buffer = allocated(realloc(cursor->buffer, cursor->capacity));
    }
    while (cursor->file >= 0 && size < cursor->capacity) {
        ssize_t count = read(cursor->file, cursor->buffer + size, cursor->capacity - size);
        if (count < 0)
            cursor->read_error = errno;
        else if (cursor->dropped_bytes + (size += count) > LARGEST_REPORT_FILE)
            cursor->read_error = EFBIG;
        if (!count || cursor->read_error)
            cursor->file = -1;
    }
    cursor->start = cursor->at = cursor->buffer;
    cursor->end = cursor->buffer + size;
    return true;
}

struct json_cursor json_cursor_on_text(const char *name, const char *text, size_t size)
{
    return (struct json_cursor){ name, text, text, text + size, .file = -1 };
}

struct json_cursor json_cursor_on_file(const char *name, int file)
{
    char *buffer = alloc_zeroed(1, FIRST_CAPACITY);
    struct json_cursor cursor = {
        name, buffer, buffer, buffer, file, buffer, .capacity = FIRST_CAPACITY
    };

    read_more(&cursor);
    return cursor;
}

void json_cursor_deinit(struct json_cursor *cursor)
{
    free(cursor->buffer);
}

void json_cursor_read_all(struct json_cursor *cursor)
{
    while (read_more(cursor))
        continue;
}

int json_cursor_peek(struct json_cursor *cursor)
{
    for (;;) {
        if (cursor->end - cursor->at < LONGEST_CHARACTER)
            read_more(cursor);
        if (cursor->at == cursor->end)
            return -1;
        if (cursor->end - cursor->at >= 3 && memcmp(cursor->at, "\xef\xbb\xbf", 3) == 0)
            cursor->at += 3;
        else if (*cursor->at && strchr(" \t\r\n", *cursor->at))
            cursor->at++;
        else
            return (unsigned char)*cursor->at;
    }
}

bool json_cursor_take(struct json_cursor *cursor, char byte)
{
    bool is_next = json_cursor_peek(cursor) == byte;

    cursor->at += is_next;
    return is_next;
}

static struct error *cut_short(const struct json_cursor *cursor)
{
    return error_create(EINVAL, "%s is cut short after %zu bytes; copy or save it again",
                        cursor->name, cursor->dropped_bytes + (cursor->end - cursor->start));
}

static struct error *invalid(const struct json_cursor *cursor, const char *problem)
{
    return error_create(EINVAL, "%s is not valid JSON at line %zu: %s", cursor->name,
                        1 + cursor->dropped_lines + count_lines(cursor->start, cursor->at),
                        problem);
}

struct error *json_cursor_error(struct json_cursor *cursor, const char *problem)
{
    return json_cursor_peek(cursor) < 0 ? cut_short(cursor) : invalid(cursor, problem);
}

struct error *json_cursor_load(struct json_cursor *cursor, json_t **ret)
{
    json_error_t failure;

    /* Whatever ends at the edge of the buffer, well or badly, may go on beyond it. */
    for (;; json_decref(*ret)) {
        *ret = json_loadb(cursor->at, cursor->end - cursor->at,
                          JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &failure);
        if (cursor->end - cursor->at - failure.position > LONGEST_CHARACTER || !read_more(cursor))
            break;
    }
    cursor->at += failure.position;
    if (*ret)
        return NULL;
    if (json_error_code(&failure) == json_error_premature_end_of_input)
        return cut_short(cursor);
    /* A cut inside a word or an escape looks like a bad token at the very end. */
    if (failure.position && cursor->at[-1] == '}')
        return invalid(cursor, failure.text);
    return json_cursor_error(cursor, failure.text);
}
