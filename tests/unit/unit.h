/* cmocka, with the headers that it needs first. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/strings.h"

/* A test that is left out of RUN_TESTS does not compile, even without -Werror. */
#pragma GCC diagnostic error "-Wunused-function"

/* Defines a test, for the list that RUN_TESTS takes. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

#define RUN_TESTS(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const struct CMUnitTest tests[] = { __VA_ARGS__ };                                         \
        return cmocka_run_group_tests(tests, NULL, NULL);                                          \
    }

#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)
void assert_contains_at(const char *text, const char *part, const char *file, int line);

/* The next of a repeatable series of numbers below `limit`, for property tests. */
uint64_t random_below(uint64_t *seed, uint64_t limit);
