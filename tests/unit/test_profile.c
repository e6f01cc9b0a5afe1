#include <stdlib.h>
#include <string.h>

#include "base/alloc.h"
#include "tests/unit/unit.h"
#include "ui/samples/samples.h"

/* A report of one running thread, with a stack drawn from `variety` functions. */
static void add_random_sample(struct profile *profile, uint64_t *seed, unsigned variety,
                              unsigned depth)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct arena *arena = &report.arena;
    struct report_process process = { .pid = 1, .target = true };
    struct report_stack stack = { 0 };

    for (uint64_t left = random_below(seed, depth + 1); left; left--)
        list_add(arena, &stack.frames,
                 (struct report_frame){
                     .pc = random_below(seed, UINT32_MAX),
                     .function = arena_printf(arena, "f%u", (unsigned)random_below(seed, variety)),
                     .line = (int)random_below(seed, 2) });
    list_add(arena, &process.stacks, stack);
    list_add(arena, &process.threads,
             (struct report_thread){
                 .tid = (pid_t)profile->rounds + 1,
                 .name = arena_printf(arena, "t%u", (unsigned)random_below(seed, variety)),
                 .state = 'R' });
    list_add(arena, &report.processes, process);
    profile_add(profile, &report);
}

static uint64_t folded_total(const struct profile *profile, size_t *lines_ret)
{
    CLEANUP(free_pointer) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    uint64_t total = 0;

    samples_write_folded(out, profile);
    fclose(out);
    *lines_ret = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && *line; ++*lines_ret)
        total += strtoull(strrchr(line, ' '), NULL, 10);
    return total;
}

TEST(the_same_code_takes_no_more_memory_as_time_goes_on)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };
    uint64_t seed = 1;
    size_t lines;

    while (profile.rounds < 2000)
        add_random_sample(&profile, &seed, 2, 2);
    const char *next_byte = profile.arena.next;
    while (profile.rounds < 20000)
        add_random_sample(&profile, &seed, 2, 2);
    assert_ptr_equal(profile.arena.next, next_byte);
    assert_int_equal(folded_total(&profile, &lines), 20000);
    assert_int_equal(lines, 2 * (1 + 2 + 4));
}

TEST(endless_variety_is_capped_and_no_sample_is_lost)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };
    uint64_t seed = 2;
    size_t lines;

    while (profile.rounds < 12000)
        add_random_sample(&profile, &seed, 1000000, 60);
    assert_in_range(profile.nodes.count, PROFILE_MOST_NODES,
                    PROFILE_MOST_NODES + 3 * PROFILE_MOST_NAMES);
    assert_int_equal(profile.groups.count, PROFILE_MOST_NAMES + 1);
    assert_int_equal(folded_total(&profile, &lines), 12000);
}

/* "holder" is at `line` of `function`, called from `call_line` of main, and "waiter" waits for it.
 */
static void add_holding_sample(struct profile *profile, const char *function, int line,
                               int call_line)
{
    CLEANUP(report_deinit) struct report report = { 0 };
    struct arena *arena = &report.arena;
    struct report_process process = { .pid = 1, .target = true };
    struct report_wait wait = { .kind = WAIT_MUTEX, .name = "lock" };
    struct report_stack stack = { 0 };

    list_add(arena, &stack.frames,
             (struct report_frame){ .function = function, .file = "a.c", .line = line });
    list_add(arena, &stack.frames,
             (struct report_frame){ .function = "main", .file = "a.c", .line = call_line });
    list_add(arena, &process.stacks, stack);
    list_add(arena, &process.stacks, (struct report_stack){ 0 });
    list_add(arena, &wait.holders,
             (struct report_holder){ .tid = 1, .alive = true, .confidence = CONFIDENCE_PROVEN });
    list_add(arena, &process.threads,
             (struct report_thread){ .tid = 1, .name = "holder", .state = 'R' });
    list_add(arena, &process.threads,
             (struct report_thread){ .tid = 2, .name = "waiter", .stack = 1, .wait = &wait });
    list_add(arena, &report.processes, process);
    profile_add(profile, &report);
}

static bool output_has(void (*write)(FILE *, const struct profile *), const struct profile *profile,
                       const char *part)
{
    CLEANUP(free_pointer) char *text = NULL;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));

    write(out, profile);
    fclose(out);
    return strstr(text, part);
}

TEST(a_holder_is_placed_where_it_was_most_even_without_a_majority)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };
    const char *seen[] = { "usual", "usual", "rare", "rarer", "last" };

    for (size_t i = 0; i < COUNT_OF(seen); i++)
        add_holding_sample(&profile, seen[i], 1, 2);
    assert_true(
        output_has(samples_write_summary, &profile, "held by holder, most often in usual\n"));
}

TEST(a_line_counts_whoever_called_its_function)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };

    for (int call_line = 1; call_line <= 3; call_line++)
        add_holding_sample(&profile, "work", 10, call_line);
    for (int i = 0; i < 2; i++)
        add_holding_sample(&profile, "work", 20, 1);
    assert_true(output_has(samples_write_summary, &profile, "work at a.c:10\n"));
    assert_int_equal(profile_find_group(&profile, "holder")->hottest->samples.all, 3);
}

TEST(callgrind_charges_a_recursion_once)
{
    CLEANUP(profile_deinit) struct profile profile = { 0 };

    add_holding_sample(&profile, "main", 10, 20);
    assert_true(output_has(samples_write_callgrind, &profile, "calls=1 20\n0 1 1\n"));
    assert_true(output_has(samples_write_callgrind, &profile, "calls=1 10\n20 0 0\n"));
}

RUN_TESTS(cmocka_unit_test(the_same_code_takes_no_more_memory_as_time_goes_on),
          cmocka_unit_test(endless_variety_is_capped_and_no_sample_is_lost),
          cmocka_unit_test(a_holder_is_placed_where_it_was_most_even_without_a_majority),
          cmocka_unit_test(a_line_counts_whoever_called_its_function),
          cmocka_unit_test(callgrind_charges_a_recursion_once))
