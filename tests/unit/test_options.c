#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/arena.h"
#include "base/clock.h"
#include "ui/cli/duration.h"
#include "ui/cli/options.h"

struct settings {
    bool tree;
    const char *output;
    int64_t watch;
    int repeat;
};

static const struct option_row rows[] = {
    { "tree", 0, NULL, "", option_flag, offsetof(struct settings, tree) },
    { "output", 'o', "FILE", "", option_text, offsetof(struct settings, output) },
    { "watch", 0, "DURATION", "", option_duration, offsetof(struct settings, watch) },
    { "repeat", 0, "N", "", option_count, offsetof(struct settings, repeat) },
    { 0 },
};
static const struct option_group groups[] = { { "Options", rows, 0 }, { 0 } };

struct parsed {
    struct arena arena;
    struct settings settings;
    struct operands operands;
    const char *complaint;
};

static void parsed_deinit(struct parsed *parsed)
{
    arena_deinit(&parsed->arena);
}

static struct parsed parse(const char *line, bool in_order)
{
    struct parsed parsed = { 0 };
    char **argv = arena_array(&parsed.arena, 16, char *);
    char *rest = arena_printf(&parsed.arena, "program %s", line);
    int argc = 0;

    while ((argv[argc] = strsep(&rest, " ")))
        argc++;
    CLEANUP(error_cleanup)
    struct error *error =
        options_parse(groups, in_order, argc, argv, &parsed.settings, &parsed.operands);
    parsed.complaint = error ? arena_strdup(&parsed.arena, error->message) : NULL;
    return parsed;
}

TEST(options_and_operands_mix)
{
    CLEANUP(parsed_deinit)
    struct parsed parsed = parse("1 --tree -ofile 2 --watch=2m --repeat 3 -- --3", false);

    assert_null(parsed.complaint);
    assert_true(parsed.settings.tree);
    assert_string_equal(parsed.settings.output, "file");
    assert_int_equal(parsed.settings.watch, 120 * SECOND);
    assert_int_equal(parsed.settings.repeat, 3);
    assert_int_equal(parsed.operands.count, 3);
    assert_string_equal(parsed.operands.items[2], "--3");
}

TEST(in_order_leaves_a_commands_options_alone)
{
    CLEANUP(parsed_deinit) struct parsed parsed = parse("--tree make -o x --help", true);

    assert_null(parsed.settings.output);
    assert_false(parsed.operands.help);
    assert_int_equal(parsed.operands.count, 4);
}

TEST(each_mistake_is_named)
{
    static const char *const mistakes[][2] = {
        { "--wacth=1", "did you mean '--watch'?" },
        { "1 --TREE", "did you mean '--tree'?" },
        { "--banana", "unknown option '--banana'; --help" },
        { "-x", "unknown option '-x'" },
        { "--watch", "--watch needs a value: DURATION" },
        { "-o", "--output needs a value" },
        { "--output=", "empty" },
        { "--tree=yes", "--tree takes no value" },
        { "--watch soon", "--watch: 'soon' is not a duration" },
        { "--repeat 0", "not a whole number" },
        { "--repeat 99999999999", "not a whole number" },
    };

    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        CLEANUP(parsed_deinit) struct parsed parsed = parse(mistakes[i][0], false);
        assert_contains(parsed.complaint, mistakes[i][1]);
    }
}

/* -1 if it is refused. */
static int64_t duration(const char *text)
{
    int64_t length = 0;
    CLEANUP(error_cleanup) struct error *error = parse_duration(text, &length);

    return error ? -1 : length;
}

TEST(durations_read_as_they_are_typed)
{
    assert_int_equal(duration("0"), 0);
    assert_int_equal(duration("10"), 10 * SECOND);
    assert_int_equal(duration("1.5s"), 1500 * MILLISECOND);
    assert_int_equal(duration(".5"), 500 * MILLISECOND);
    assert_int_equal(duration("500ms"), 500 * MILLISECOND);
    assert_int_equal(duration(" 10 MIN\r\n"), 600 * SECOND);
    assert_int_equal(duration("1e2"), 100 * SECOND);
    assert_int_equal(duration("1d"), 86400 * SECOND);
    assert_int_equal(duration("1e-30"), 1);
    assert_int_equal(duration("inf"), LONGEST_DURATION);
    assert_int_equal(duration("99999999999d"), LONGEST_DURATION);
}

TEST(unclear_durations_are_refused)
{
    static const char *const texts[] = { "",     " ",    "s",  "-1",  "nan",  "1,5",
                                         "1h30", "1:30", "5x", "42D", "1H30m" };

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_int_equal(duration(texts[i]), -1);
}

TEST(the_parts_of_a_duration_add_up)
{
    uint64_t seed = 1;

    for (int round = 0; round < 1000; round++) {
        uint64_t minutes = random_below(&seed, 600), millis = random_below(&seed, 100000);
        char text[64];
        snprintf(text, sizeof text, "%" PRIu64 "m%" PRIu64 "ms", minutes, millis);
        assert_int_equal(duration(text), minutes * 60 * SECOND + millis * MILLISECOND);
    }
}

RUN_TESTS(cmocka_unit_test(options_and_operands_mix),
          cmocka_unit_test(in_order_leaves_a_commands_options_alone),
          cmocka_unit_test(each_mistake_is_named),
          cmocka_unit_test(durations_read_as_they_are_typed),
          cmocka_unit_test(unclear_durations_are_refused),
          cmocka_unit_test(the_parts_of_a_duration_add_up))
