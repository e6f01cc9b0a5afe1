#include "ui/cli/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "ui/cli/duration.h"
#include "ui/cli/suggest.h"

enum { FIRST_LONG_CODE = 256, HELP_COLUMN = 26, HELP_WIDTH = 80 };

struct error *option_flag(__attribute__((unused)) const char *text, void *field)
{
    *(bool *)field = true;
    return NULL;
}

struct error *option_text(const char *text, void *field)
{
    if (!text[0])
        return error_create(EINVAL, "its value is empty");
    *(const char **)field = text;
    return NULL;
}

struct error *option_pattern(const char *text, void *field)
{
    if (*(const char **)field)
        return error_create(EINVAL, "give it only once; 'one|other' matches either");
    return option_text(text, field);
}

struct error *option_duration(const char *text, void *field)
{
    return parse_duration(text, field);
}

struct error *option_count(const char *text, void *field)
{
    char *end;
    long count = strtol(text, &end, 10);

    if (*end || count < 1 || count > INT_MAX)
        return error_create(EINVAL, "'%s' is not a whole number from 1 to %d", text, INT_MAX);
    *(int *)field = (int)count;
    return NULL;
}

/* The groups as getopt_long wants them. `rows` and `longs` are parallel. */
struct getopt_tables {
    struct arena arena;
    struct LIST_OF(struct option_row) rows; /* with offsets from the start of the settings */
    struct LIST_OF(struct option) longs;
    const char *letters;
};

static void tables_add(struct getopt_tables *tables, struct option_row row)
{
    int code = row.letter ? row.letter : FIRST_LONG_CODE + (int)tables->rows.count;

    list_add(&tables->arena, &tables->rows, row);
    list_add(
        &tables->arena, &tables->longs,
        (struct option){ row.name, row.value_name ? required_argument : no_argument, NULL, code });
    if (row.letter)
        tables->letters = arena_printf(&tables->arena, "%s%c%s", tables->letters, row.letter,
                                       row.value_name ? ":" : "");
}

static void tables_init(struct getopt_tables *tables, const struct option_group *groups,
                        bool in_order)
{
    *tables = (struct getopt_tables){ .letters = in_order ? "+:" : ":" };
    tables_add(tables, (struct option_row){ .name = "help", .letter = 'h' });
    for (const struct option_group *group = groups; group->rows; group++)
        for (const struct option_row *row = group->rows; row->name; row++) {
            struct option_row placed = *row;
            placed.offset += group->offset;
            tables_add(tables, placed);
        }
    list_add(&tables->arena, &tables->longs, (struct option){ 0 });
}

static void tables_deinit(struct getopt_tables *tables)
{
    arena_deinit(&tables->arena);
}

static const struct option_row *find_row(const struct getopt_tables *tables, int code)
{
    for (size_t i = 0; i < tables->rows.count; i++)
        if (tables->longs.items[i].val == code)
            return &tables->rows.items[i];
    return NULL;
}

static struct error *unknown_option(struct getopt_tables *tables, const char *word)
{
    const char *typed = word + strspn(word, "-");
    struct suggestion suggestion = { .typed = arena_strndup(&tables->arena, typed,
                                                            strcspn(typed, "=")) };

    list_each(row, &tables->rows)
        suggestion_offer(&suggestion, row->name);
    if (suggestion.best)
        return error_create(EINVAL, "unknown option '%s'; did you mean '--%s'?", word,
                            suggestion.best);
    return error_create(EINVAL, "unknown option '%s'; --help lists them", word);
}

/* `word` is the argument that getopt_long last finished with. */
static struct error *explain_failure(struct getopt_tables *tables, int code, const char *word)
{
    const struct option_row *row = find_row(tables, optopt);

    if (row && code == ':')
        return error_create(EINVAL, "--%s needs a value: %s", row->name, row->value_name);
    if (row)
        return error_create(EINVAL, "--%s takes no value", row->name);
    if (optopt)
        return error_create(EINVAL,
                            "unknown option '-%c'; long options start with two dashes, "
                            "and --help lists them",
                            optopt);
    return unknown_option(tables, word);
}

struct error *options_parse(const struct option_group *groups, bool in_order, int argc, char **argv,
                            void *settings, struct operands *ret)
{
    CLEANUP(tables_deinit) struct getopt_tables tables;

    tables_init(&tables, groups, in_order);
    *ret = (struct operands){ 0 };
    optind = 0; /* makes getopt start afresh */
    for (int code;
         (code = getopt_long(argc, argv, tables.letters, tables.longs.items, NULL)) >= 0;) {
        const struct option_row *row = find_row(&tables, code);
        if (!row)
            return explain_failure(&tables, code, argv[optind - 1]);
        if (code == 'h') {
            ret->help = true;
            return NULL;
        }
        CLEANUP(error_cleanup)
        struct error *error = row->parse(optarg, (char *)settings + row->offset);
        if (error)
            return error_create(error->code, "--%s: %s", row->name, error->message);
    }
    ret->items = argv + optind;
    ret->count = argc - optind;
    return NULL;
}

static void print_row(const struct option_row *row, FILE *out)
{
    int column = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");

    column += fprintf(out, "--%s", row->name);
    if (row->value_name)
        column += fprintf(out, " %s", row->value_name);
    for (const char *word = row->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (column + 1 + length > HELP_WIDTH || (word == row->help && column >= HELP_COLUMN)) {
            fputc('\n', out);
            column = 0;
        }
        column += fprintf(out, "%*s %.*s", column < HELP_COLUMN ? HELP_COLUMN - column : 0, "",
                          length, word);
        word += length;
    }
    fputc('\n', out);
}

void options_print(const struct option_group *groups, FILE *out)
{
    for (const struct option_group *group = groups; group->rows; group++) {
        if (group->title)
            fprintf(out, "\n%s:\n", group->title);
        for (const struct option_row *row = group->rows; row->name; row++)
            print_row(row, out);
    }
    print_row(&(struct option_row){ .name = "help", .letter = 'h', .help = "show this help" }, out);
}
