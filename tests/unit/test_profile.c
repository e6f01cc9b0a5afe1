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

RUN_TESTS(cmocka_unit_test(the_same_code_takes_no_more_memory_as_time_goes_on),
          cmocka_unit_test(endless_variety_is_capped_and_no_sample_is_lost))
