#include "ui/formats/json_reader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/map.h"
#include "base/strings.h"
#include "inspector/report/blame.h"
#include "ui/formats/json_cursor.h"
#include "ui/formats/json_schema.h"
#include "ui/formats/log_reader.h"

#define MOST_SECONDS 1e12

struct reader {
    struct arena *arena, *scratch;
    struct map texts;    /* those in `arena`, by their hashes */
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

/* Thousands of frames have one function, file and module. */
static const char *keep_text(struct reader *reader, const char *text)
{
    uint64_t key = hash_string(0, text);
    const char *copy = map_get(&reader->texts, key);

    if (!text || string_is(copy, text))
        return text ? copy : NULL;
    copy = arena_strdup(reader->arena, text);
    map_put(reader->scratch, &reader->texts, key, copy);
    return copy;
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
        *(const char **)member = keep_text(reader, text);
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

static void release_json(json_t **value)
{
    json_decref(*value);
}

static const struct field *find_large_list(const struct field *fields, const char *name)
{
    for (const struct field *field = fields; field->name; field++)
        if (field->large && (!name || string_is(field->name, name)))
            return field;
    return NULL;
}

static struct error *load_object(struct reader *reader, struct json_cursor *cursor,
                                 const struct field *fields, char *owner, json_t **ret);

/* After damage it only parses, since bad syntax or a newer schema would explain the damage. */
static struct error *stream_list(struct reader *reader, struct json_cursor *cursor,
                                 const struct field *field, char *owner)
{
    struct any_list list = { 0 };

    if (json_cursor_take(cursor, ']'))
        return NULL;
    do {
        CLEANUP(release_json) json_t *value = NULL;
        bool was_sound = !reader->problem;
        if (list.count == list.capacity)
            list.items =
                list_grow(reader->arena, list.items, list.count, &list.capacity, field->size);

        char *item = list.items + list.count * field->size;
        struct error *error = load_object(reader, cursor, field->fields->fields, item, &value);
        if (error)
            return error;
        if (was_sound && (reader->problem || !read_value(reader, field->fields, value, item)))
            reader->path =
                arena_printf(reader->arena, ".%s[%zu]%s", field->name, list.count, reader->path);
        list.count += !reader->problem;
    } while (json_cursor_take(cursor, ','));

    memcpy(owner + field->offset, &list, sizeof list);
    return json_cursor_take(cursor, ']') ? NULL : json_cursor_error(cursor, "',' or ']' expected");
}

static struct error *load_member(struct reader *reader, struct json_cursor *cursor,
                                 const struct field *fields, char *owner, json_t *object)
{
    CLEANUP(release_json) json_t *key = NULL;
    json_t *value = json_null();

    if (json_cursor_peek(cursor) != '"')
        return json_cursor_error(cursor, "string expected");

    struct error *error = json_cursor_load(cursor, &key);
    if (error)
        return error;
    if (!json_cursor_take(cursor, ':'))
        return json_cursor_error(cursor, "':' expected");

    const struct field *list = find_large_list(fields, json_string_value(key));
    error = list && json_cursor_take(cursor, '[') ? stream_list(reader, cursor, list, owner)
                                                  : json_cursor_load(cursor, &value);
    if (!error)
        json_object_set_new(object, json_string_value(key), value);
    return error;
}

/*
 * Parses a value that should be an object of `fields`. A tree of JSON takes seven times the room of
 * its text, so large lists go straight to `owner`, and are null in the result.
 */
static struct error *load_object(struct reader *reader, struct json_cursor *cursor,
                                 const struct field *fields, char *owner, json_t **ret)
{
    if (!find_large_list(fields, NULL) || !json_cursor_take(cursor, '{'))
        return json_cursor_load(cursor, ret);
    *ret = json_object();
    if (json_cursor_take(cursor, '}'))
        return NULL;
    do {
        struct error *error = load_member(reader, cursor, fields, owner, *ret);
        if (error)
            return error;
    } while (json_cursor_take(cursor, ','));
    return json_cursor_take(cursor, '}') ? NULL : json_cursor_error(cursor, "',' or '}' expected");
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

static struct error *finish_report(struct reader *reader, const char *name, const json_t *object,
                                   struct report *report)
{
    json_int_t schema = json_integer_value(json_object_get(object, "schema"));

    if (schema < 1 || (schema == JSON_SCHEMA_VERSION && !json_object_get(object, "processes")))
        return foreign(name, "it lacks a \"schema\" number or \"processes\"");
    if (schema > JSON_SCHEMA_VERSION)
        return error_create(ENOTSUP,
                            "%s has schema %lld, and this hangtrace reads only up to %d; "
                            "open it with a newer hangtrace",
                            name, schema, JSON_SCHEMA_VERSION);

    if (reader->problem || !read_object(reader, report_fields, object, (char *)report))
        return error_create(EINVAL, "%s is damaged: %s %s", name, reader->path, reader->problem);

    struct error *error = check_stacks(name, report);
    const json_t *finding = json_array_get(json_object_get(object, "findings"), 0);
    if (!error && !json_object_get(finding, "holder_unknown"))
        report_assign_roles(report, true);
    return error;
}

static struct error *read_one(struct report_set *set, struct json_cursor *cursor)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    CLEANUP(release_json) json_t *object = NULL;
    struct report report = { 0 };
    struct reader reader = { .arena = &report.arena, .scratch = &scratch, .path = "" };
    struct error *error = load_object(&reader, cursor, report_fields, (char *)&report, &object)
                              ?: finish_report(&reader, cursor->name, object, &report);

    if (error)
        report_deinit(&report);
    else
        list_add(&set->arena, &set->reports, report);
    return error;
}

static struct error *read_several(struct report_set *set, struct json_cursor *cursor)
{
    do {
        if (json_cursor_peek(cursor) == ']')
            break;

        struct error *error = read_one(set, cursor);
        if (error)
            return error;
    } while (json_cursor_take(cursor, ','));
    return json_cursor_take(cursor, ']') ? NULL : json_cursor_error(cursor, "',' or ']' expected");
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
static bool starts_as_json(const char *text, size_t size)
{
    struct json_cursor cursor = json_cursor_on_text(NULL, text, size);

    while (json_cursor_take(&cursor, '['))
        continue;
    return json_cursor_peek(&cursor) < 0 || *cursor.at == '{' || *cursor.at == ']';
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
        struct json_cursor cursor = json_cursor_on_text(part, *text, strlen(*text));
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

static struct error *read_reports(struct report_set *set, struct json_cursor *cursor)
{
    const char *name = cursor->name, *text = cursor->at;
    size_t size = cursor->end - text, before = set->reports.count;

    if (starts_with(text, size, "\xff") || starts_with(text, size, "\xfe"))
        return error_create(EINVAL,
                            "%s is not in UTF-8; convert it with 'iconv -f UTF-16 -t UTF-8'", name);
    if (starts_with(text, size, "\177ELF"))
        return error_create(EINVAL, "%s holds a core file; save it to a file, and name that", name);
    if (is_compressed(text, size))
        return error_create(EINVAL, "%s is compressed; decompress it first", name);
    if (!starts_as_json(text, size)) {
        json_cursor_read_all(cursor);
        return cursor->read_error ? NULL
                                  : read_log(set, name, cursor->at, cursor->end - cursor->at);
    }
    while (json_cursor_peek(cursor) >= 0) {
        struct error *error = NULL;
        if (json_cursor_take(cursor, '['))
            error = read_several(set, cursor);
        else if (json_cursor_peek(cursor) == '{')
            error = read_one(set, cursor);
        else
            error = json_cursor_error(cursor, "other text follows the report");
        if (error)
            return error;
    }
    return set->reports.count > before ? NULL : foreign(name, "it is empty");
}

struct error *json_read_reports(struct report_set *set, const char *name, const char *text,
                                size_t size)
{
    struct json_cursor cursor = json_cursor_on_text(name, text, size);

    return read_reports(set, &cursor);
}

static struct error *oversized(const char *name)
{
    return error_create(EFBIG,
                        "%s is over %d MiB, the limit for one file of reports; "
                        "save fewer processes in each",
                        name, LARGEST_REPORT_FILE >> 20);
}

struct error *json_read_file(struct report_set *set, const char *name, int file)
{
    struct stat status;

    if (fstat(file, &status) == 0 && status.st_size > LARGEST_REPORT_FILE)
        return oversized(name);

    CLEANUP(json_cursor_deinit) struct json_cursor cursor = json_cursor_on_file(name, file);
    struct error *error = read_reports(set, &cursor);
    int code = cursor.read_error;
    if (!code)
        return error;
    error_destroy(error);
    return code == EFBIG ? oversized(name)
                         : error_create(code, "cannot read %s: %s", name, strerror(code));
}
