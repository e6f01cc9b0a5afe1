#include "tests/unit/unit.h"

#include <string.h>

#include "base/list.h"
#include "base/map.h"

TEST(a_list_keeps_its_items_as_it_grows)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list list = { 0 };
    pid_t expected = 0;

    for (pid_t pid = 0; pid < 10000; pid++)
        list_add(&arena, &list, pid);
    list_each(pid, &list)
        assert_int_equal(*pid, expected++);
    assert_int_equal(expected, 10000);
}

TEST(a_map_agrees_with_an_array)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    static const char values[64];
    const void *model[512] = { 0 };
    struct map map = { 0 };
    uint64_t seed = 1;

    for (int round = 0; round < 5000; round++) {
        uint64_t key = random_below(&seed, COUNT_OF(model));
        assert_ptr_equal(map_get(&map, key << 12), model[key]);
        model[key] = &values[random_below(&seed, sizeof values)];
        map_put(&arena, &map, key << 12, model[key]);
    }
}

TEST(long_text_is_formatted_whole)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };

    for (int width = 250; width < 260; width++)
        assert_int_equal(strlen(arena_printf(&arena, "%*d", width, 7)), width);
}

TEST(patterns_match_whole_strings)
{
    assert_true(string_matches("pthread_rwlock_rdlock", "sem_wait *rwlock_*lock"));
    assert_false(string_matches("sem_wait_slow", "sem_wait *rwlock_*lock"));
    assert_false(string_matches(NULL, "*"));
}

RUN_TESTS(cmocka_unit_test(a_list_keeps_its_items_as_it_grows),
          cmocka_unit_test(a_map_agrees_with_an_array),
          cmocka_unit_test(long_text_is_formatted_whole),
          cmocka_unit_test(patterns_match_whole_strings))
