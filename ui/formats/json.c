/*
 * Writes reports as JSON. It streams, since a tree of 10,000 threads would be many times the size
 * of the report. Each thread and each frame gets a line, which suits grep and diff.
 */
#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#include "base/alloc.h"
#include "base/text.h"
#include "ui/formats/format.h"
#include "ui/formats/json_schema.h"

static void write_value(FILE *out, const struct field *field, const char *owner, int depth);

static void write_text(FILE *out, const char *text)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    json_t *string = allocated(json_string_nocheck(text_valid_utf8(&arena, text)));

    /* In ASCII, so that printing the file cannot send a terminal C1 controls. */
    json_dumpf(string, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    json_decref(string);
}

static void write_members(FILE *out, const struct field *fields, const char *owner, int depth)
{
    for (const struct field *field = fields; field->name; field++) {
        fputs(field == fields ? "\"" : ", \"", out);
        fputs(field->name, out);
        fputs("\": ", out);
        write_value(out, field, owner, depth);
    }
}

static void write_object(FILE *out, const struct field *fields, const char *owner, int depth)
{
    fputc('{', out);
    write_members(out, fields, owner, depth);
    fputc('}', out);
}

static void write_list(FILE *out, const struct field *field, const char *member, int depth)
{
    bool on_lines = field->fields->type == FIELD_OBJECT && strcmp(field->name, "holders") != 0;
    struct any_list list;

    memcpy(&list, member, sizeof list);
    fputc('[', out);
    for (size_t i = 0; i < list.count; i++) {
        if (i)
            fputs(on_lines ? "," : ", ", out);
        if (on_lines)
            fprintf(out, "\n%*s", 2 * (depth + 1), "");
        write_value(out, field->fields, list.items + i * field->size, depth + 1);
    }
    fputc(']', out);
}

static bool is_null(const struct field *field, const void *member)
{
    switch (field->type) {
    case FIELD_TEXT:
    case FIELD_POINTER:
        return !*(const void *const *)member;
    case FIELD_NUMBER:
        return *(const int *)member < 0 ||
               (!field->required && *(const int *)member == field->absent);
    case FIELD_ID:
    case FIELD_ADDRESS:
        return !*(const uint64_t *)member;
    case FIELD_LETTER:
        return !*(const char *)member;
    case FIELD_SECONDS:
        return !(*(const double *)member >= 0);
    default:
        return false;
    }
}

static void write_value(FILE *out, const struct field *field, const char *owner, int depth)
{
    const void *member = owner + field->offset;

    if (is_null(field, member)) {
        fputs("null", out);
        return;
    }
    switch (field->type) {
    case FIELD_TEXT:
        write_text(out, *(const char *const *)member);
        break;
    case FIELD_FLAG:
        fputs(*(const bool *)member ? "true" : "false", out);
        break;
    case FIELD_NUMBER:
        fprintf(out, "%d", *(const int *)member);
        break;
    case FIELD_ID:
        fprintf(out, "%" PRId64, *(const int64_t *)member);
        break;
    case FIELD_INDEX:
        fprintf(out, "%zu", *(const size_t *)member);
        break;
    case FIELD_ADDRESS:
        fprintf(out, "\"0x%" PRIx64 "\"", *(const uint64_t *)member);
        break;
    case FIELD_LETTER:
        write_text(out, (char[]){ *(const char *)member, '\0' });
        break;
    case FIELD_SECONDS:
        fprintf(out, "%.9f", *(const double *)member);
        break;
    case FIELD_WORD:
        write_text(out, field->words[*(const unsigned *)member]);
        break;
    case FIELD_KIND: {
        const char *unknown = *(const char *const *)(owner + field->word_offset);
        write_text(out, unknown ? unknown : field->words[*(const unsigned *)member]);
        break;
    }
    case FIELD_OBJECT:
        write_object(out, field->fields, member, depth);
        break;
    case FIELD_POINTER:
        write_object(out, field->fields, *(const char *const *)member, depth);
        break;
    case FIELD_LIST:
        write_list(out, field, member, depth);
        break;
    }
}

/* It takes no options: a saved report is always whole. */
static void write_json(FILE *out, const struct report *reports, size_t count,
                       __attribute__((unused)) const struct render_options *options)
{
    fputs(count == 1 ? "" : "[\n", out);
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "{\"schema\": %d, ", JSON_SCHEMA_VERSION);
        write_members(out, report_fields, (const char *)&reports[i], 0);
        fputs(i + 1 < count ? "},\n" : "}\n", out);
    }
    fputs(count == 1 ? "" : "]\n", out);
}

const struct format json_format = { "json", "*.json", write_json };
