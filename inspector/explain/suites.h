/* Tells from a party's frames which test of a suite it is running. */
#pragma once

#include "inspector/model/scene.h"
#include "inspector/report/report.h"

/*
 * Appends the party's test, if it has one, to the report's. `stack` is its stack in that report.
 * `testless` starts out empty, and remembers the stacks that have none.
 */
void find_test(const struct thread *party, const struct report_stack *stack, struct map *testless,
               struct report *report);

/* The rest is shared with suites_native.c and suites_managed.c. */

struct test_search {
    const struct thread *party;
    const struct report_stack *stack;
    const struct report_frame *runner; /* the framework's frame; the test's are further in */
    struct arena *arena;               /* the report's */
};

/* Each fills in the name and what it can of the place, or returns false if no test is under way. */
typedef bool test_reader(const struct test_search *search, struct report_test *ret);
test_reader read_googletest, read_unnamed_test, read_rust_test, read_go_test, read_junit_test,
    read_pytest, read_unittest, read_async_test;

/* The outermost frame inside the runner's that `accepts`; or null. */
const struct report_frame *outermost_frame(const struct test_search *search,
                                           bool (*accepts)(const struct report_frame *));
/* `frame` may be null. */
void place_test(struct report_test *test, const struct report_frame *frame);

struct words LIST_OF(uint64_t);

/*
 * The registers and then the stack slots of the physical frame that `frame` is part of, and
 * `beyond` slots of its caller's. They are made in the scene's arena. They lead to a test's exact
 * name even without debug information.
 */
struct words frame_words(const struct test_search *search, const struct report_frame *frame,
                         size_t beyond);
/* The text that a pointer and a length describe; null unless it is short and has no NUL. */
const char *read_counted_string(const struct test_search *search, const uint64_t *header);
