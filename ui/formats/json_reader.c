#include "ui/formats/json_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/strings.h"
#include "inspector/report/blame.h"
#include "ui/formats/json_schema.h"
#include "ui/formats/log_reader.h"

#define MOST_SECONDS 1e12

struct reader {
    struct arena *arena;
    const char *path;    /* of the value that is wrong, built as the calls return */
    const char *problem; /* to follow the path */
};

void report_set_deinit(struct report_set *set)
{
    list_each(report, &set->reports)
        report_deinit(report);
    arena_deinit(&set->arena);
    *set = (struct report_set){ 0 };
}

static bool expect(struct reader *reader, bool holds, const char *problem)
{
    if (!holds)
        reader->problem = problem;
    return holds;
}

static bool read_address(const char *text, uint64_t *ret)
{
    size_t digits = string_starts_with(text, "0x") ? strspn(text + 2, "0123456789abcdefABCDEF") : 0;

    if (!digits || digits > 2 * sizeof *ret || text[2 + digits])
        return false;
    *ret = strtoull(text, NULL, 16);
    return true;
}

static bool find_word(const struct field *field, const char *word, unsigned *ret)
{
    for (*ret = 0; *ret < field->size; ++*ret)
        if (string_is(field->words[*ret], word))
            return true;
    return false;
}

static bool read_word(struct reader *reader, const struct field *field, const char *word,
                      unsigned *ret)
{
    return find_word(field, word, ret) ||
           expect(reader, false,
                  arena_printf(reader->arena, "is '%.40s', which only a newer hangtrace may know",
                               word));
}

/* Later releases add kinds within the same schema, so an unknown one is kept as it is. */
static void read_kind(struct reader *reader, const struct field *field, const char *word,
                      char *owner)
{
    unsigned *kind = (unsigned *)(owner + field->offset);

    if (find_word(field, word, kind))
        return;
    *kind = field->size - 1;
    *(const char **)(owner + field->word_offset) = arena_strdup(reader->arena, word);
}

static void set_absent(const struct field *field, void *member)
{
    if (field->type == FIELD_NUMBER)
        *(int *)member = field->absent;
    else if (field->type == FIELD_FLAG)
        *(bool *)member = field->absent;
    else if (field->type == FIELD_SECONDS)
        *(double *)member = -1;
}

static bool read_value(struct reader *reader, const struct field *field, const json_t *value,
                       char *owner);

static bool read_object(struct reader *reader, const struct field *fields, const json_t *object,
                        char *owner)
{
    if (!expect(reader, json_is_object(object), "is not an object"))
        return false;
    for (const struct field *field = fields; field->name; field++) {
        if (!read_value(reader, field, json_object_get(object, field->name), owner)) {
            reader->path = arena_printf(reader->arena, ".%s%s", field->name, reader->path);
            return false;
        }
    }
    return true;
}

static bool read_list(struct reader *reader, const struct field *field, const json_t *array,
                      void *member)
{
    size_t count = json_array_size(array);
    struct any_list list = { arena_alloc(reader->arena, count, field->size), count, count };

    memcpy(member, &list, sizeof list);
    for (size_t i = 0; i < count; i++) {
        if (!read_value(reader, field->fields, json_array_get(array, i),
                        list.items + i * field->size)) {
            reader->path = arena_printf(reader->arena, "[%zu]%s", i, reader->path);
            return false;
        }
    }
    return expect(reader, json_is_array(array), "is not a list");
}

static bool read_value(struct reader *reader, const struct field *field, const json_t *value,
                       char *owner)
{
    void *member = owner + field->offset;
    const char *text = json_string_value(value);
    json_int_t number = json_integer_value(value);
    bool is_count = json_is_integer(value) && number >= 0 && number <= INT_MAX;

    if (!value || json_is_null(value)) {
        set_absent(field, member);
        return expect(reader, !field->required, "is missing");
    }
    switch (field->type) {
    case FIELD_TEXT:
        *(const char **)member = arena_strdup(reader->arena, text);
        return expect(reader, text, "is not a string");
    case FIELD_FLAG:
        *(bool *)member = json_is_true(value);
        return expect(reader, json_is_boolean(value), "is not true or false");
    case FIELD_NUMBER:
        *(int *)member = (int)number;
        return expect(reader, is_count, "is not a whole number in range");
    case FIELD_ID:
        *(int64_t *)member = number;
        return expect(reader, number > 0, "is not a whole number above 0");
    case FIELD_INDEX:
        *(size_t *)member = (size_t)number;
        return expect(reader, is_count, "is not an index");
    case FIELD_ADDRESS:
        return expect(reader, read_address(text, member), "is not a hex string such as \"0x1f\"");
    case FIELD_LETTER:
        *(char *)member = *(text ? text : "");
        return expect(reader, text && strlen(text) == 1, "is not one letter");
    case FIELD_SECONDS:
        *(double *)member = json_number_value(value);
        return expect(reader, json_is_number(value) && *(double *)member < MOST_SECONDS,
                      "is not a number of seconds");
    case FIELD_WORD:
        return expect(reader, text, "is not a string") && read_word(reader, field, text, member);
    case FIELD_KIND:
        if (text)
            read_kind(reader, field, text, owner);
        return expect(reader, text, "is not a string");
    case FIELD_OBJECT:
        return read_object(reader, field->fields, value, member);
    case FIELD_POINTER:
        *(void **)member = arena_alloc(reader->arena, 1, field->size);
        return read_object(reader, field->fields, value, *(char **)member);
    case FIELD_LIST:
        return read_list(reader, field, value, member);
    }
    return false;
}

static struct error *check_stacks(const char *name, const struct report *report)
{
    list_each(process, &report->processes) {
        list_each(thread, &process->threads)
            if (thread->stack >= process->stacks.count)
                return error_create(EINVAL,
                                    "%s is damaged: thread %d has stack %zu, but there are %zu",
                                    name, thread->tid, thread->stack, process->stacks.count);
        list_each(task, &process->tasks)
            if (task->stack >= process->stacks.count)
                return error_create(
                    EINVAL, "%s is damaged: task %" PRId64 " has stack %zu, but there are %zu",
                    name, task->task, task->stack, process->stacks.count);
    }
    return NULL;
}

static struct error *foreign(const char *name, const char *why)
{
    return error_create(ENOEXEC,
                        "%s is not a hangtrace report: %s; "
                        "'hangtrace dump -o FILE.json PID' saves one",
                        name, why);
}

static struct error *add_report(struct report_set *set, const char *name, const json_t *object)
{
    json_int_t schema = json_integer_value(json_object_get(object, "schema"));

    if (schema < 1 || (schema == JSON_SCHEMA_VERSION && !json_object_get(object, "processes")))
        return foreign(name, "it lacks a \"schema\" number or \"processes\"");
    if (schema > JSON_SCHEMA_VERSION)
        return error_create(ENOTSUP,
                            "%s has schema %lld, and this hangtrace reads only up to %d; "
                            "open it with a newer hangtrace",
                            name, schema, JSON_SCHEMA_VERSION);

    struct report report = { 0 };
    struct reader reader = { .arena = &report.arena, .path = "" };
    struct error *error =
        read_object(&reader, report_fields, object, (char *)&report)
            ? check_stacks(name, &report)
            : error_create(EINVAL, "%s is damaged: %s %s", name, reader.path, reader.problem);
    if (error) {
        report_deinit(&report);
        return error;
    }
    const json_t *finding = json_array_get(json_object_get(object, "findings"), 0);
    if (!json_object_get(finding, "holder_unknown"))
        report_assign_roles(&report, true);
    list_add(&set->arena, &set->reports, report);
    return NULL;
}

struct cursor {
    const char *name, *start, *at, *end;
};

/* Passes white space and byte order marks, and gives the next byte, or -1 at the end. */
static int peek(struct cursor *cursor)
{
    while (cursor->at < cursor->end) {
        if (cursor->end - cursor->at >= 3 && memcmp(cursor->at, "\xef\xbb\xbf", 3) == 0)
            cursor->at += 3;
        else if (*cursor->at && strchr(" \t\r\n", *cursor->at))
            cursor->at++;
        else
            return (unsigned char)*cursor->at;
    }
    return -1;
}

static struct error *syntax_error(const struct cursor *cursor, const char *problem)
{
    size_t line = 1;

    if (!problem)
        return error_create(EINVAL, "%s is cut short after %td bytes; copy or save it again",
                            cursor->name, cursor->end - cursor->start);
    for (const char *at = cursor->start; at < cursor->at; at++)
        line += *at == '\n';
    return error_create(EINVAL, "%s is not valid JSON at line %zu: %s", cursor->name, line,
                        problem);
}

/* Reports are parsed one by one, so that a long list never makes one huge tree. */
static struct error *read_one(struct report_set *set, struct cursor *cursor)
{
    json_error_t failure;
    json_t *value = json_loadb(cursor->at, cursor->end - cursor->at,
                               JSON_DISABLE_EOF_CHECK | JSON_DECODE_ANY, &failure);

    cursor->at += failure.position;
    if (!value) {
        /* A cut inside a word or an escape looks like a bad token at the very end. */
        bool cut = json_error_code(&failure) == json_error_premature_end_of_input ||
                   (cursor->at[-1] != '}' && peek(cursor) < 0);
        return syntax_error(cursor, cut ? NULL : failure.text);
    }

    struct error *error = add_report(set, cursor->name, value);
    json_decref(value);
    return error;
}

static struct error *read_several(struct report_set *set, struct cursor *cursor)
{
    do {
        cursor->at++;
        if (peek(cursor) == ']')
            break;

        struct error *error = read_one(set, cursor);
        if (error)
            return error;
    } while (peek(cursor) == ',');

    if (peek(cursor) != ']')
        return syntax_error(cursor, peek(cursor) < 0 ? NULL : "',' or ']' expected");
    cursor->at++;
    return NULL;
}

static bool starts_with(const char *bytes, size_t size, const char *magic)
{
    return size >= strlen(magic) && memcmp(bytes, magic, strlen(magic)) == 0;
}

/* gzip, xz, zstd or lz4, as systemd keeps core files. */
static bool is_compressed(const char *bytes, size_t size)
{
    return starts_with(bytes, size, "\x1f\x8b") || starts_with(bytes, size, "\3757zXZ") ||
           starts_with(bytes, size, "\x28\xb5\x2f\xfd") ||
           starts_with(bytes, size, "\x04\x22\x4d\x18");
}

/* A line of a log may start with a bracket too, as in "[12:00:01] ". */
static bool starts_as_json(struct cursor cursor)
{
    while (peek(&cursor) == '[')
        cursor.at++;
    return peek(&cursor) < 0 || *cursor.at == '{' || *cursor.at == ']';
}

static bool has_text(const char *bytes, size_t size, const char *text)
{
    return memmem(bytes, size, text, strlen(text));
}

static struct error *read_log(struct report_set *set, const char *name, const char *log,
                              size_t size)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct string_list texts = log_find_reports(&scratch, log, size);
    const char *part = arena_printf(&scratch, "the report inside %s", name);

    list_each(text, &texts) {
        struct cursor cursor = { part, *text, *text, *text + strlen(*text) };
        struct error *error = read_one(set, &cursor);
        if (error)
            return error;
    }
    if (texts.count)
        return NULL;
    if (has_text(log, size, "\"schema\":"))
        return error_create(EINVAL,
                            "%s has a reformatted report among other text; remove that text and "
                            "each line's prefix, or print the saved file as it is",
                            name);
    if (has_text(log, size, "hangtrace: "))
        return error_create(ENOEXEC,
                            "%s is a log with no JSON report in it, and a report in text cannot be "
                            "opened; 'hangtrace run --report-dir DIR' saves ones that can",
                            name);
    return foreign(name, "it is not JSON");
}

struct error *json_read_reports(struct report_set *set, const char *name, const char *text,
                                size_t size)
{
    struct cursor cursor = { .name = name, .start = text, .at = text, .end = text + size };
    size_t before = set->reports.count;
    int first = peek(&cursor);

    if (first == 0xff || first == 0xfe)
        return error_create(EINVAL,
                            "%s is not in UTF-8; convert it with 'iconv -f UTF-16 -t UTF-8'", name);
    if (starts_with(text, size, "\177ELF"))
        return error_create(EINVAL, "%s holds a core file; save it to a file, and name that", name);
    if (is_compressed(text, size))
        return error_create(EINVAL, "%s is compressed; decompress it first", name);
    if (!starts_as_json(cursor))
        return read_log(set, name, text, size);
    while (peek(&cursor) >= 0) {
        struct error *error = NULL;
        if (*cursor.at == '[')
            error = read_several(set, &cursor);
        else if (*cursor.at == '{')
            error = read_one(set, &cursor);
        else
            error = syntax_error(&cursor, "other text follows the report");
        if (error)
            return error;
    }
    return set->reports.count > before ? NULL : foreign(name, "it is empty");
}
