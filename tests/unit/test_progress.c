/* Series of looks that a live process would show only now and then. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inspector/findings/progress.h"
#include "inspector/model/scene.h"

enum { LOOKS = 10 };

/* A thread that has woken between each two looks, and is found waiting for the GIL in all. */
static enum activity watch_gil_waiter(uint64_t switches_between_looks)
{
    struct resource gil = { .kind = WAIT_GIL, .address = 0x1000 };
    struct thread_snapshot snapshot = { 0 };
    struct thread thread = { .snapshot = &snapshot, .wait = { .resource = &gil, .polling = true } };

    for (int look = 0; look < LOOKS; look++) {
        snapshot.reading++;
        gil.analysis.witness.value += switches_between_looks;
        judge_progress(&thread, &(struct look_time){ .now = look * SECOND / LOOKS,
                                                     .watch = SECOND,
                                                     .first = look == 0 });
    }
    return thread.progress.activity;
}

TEST(waking_to_ask_again_is_no_progress)
{
    assert_int_equal(watch_gil_waiter(0), ACTIVITY_STILL);
}

TEST(a_lock_that_changes_hands_is_a_new_wait)
{
    assert_int_equal(watch_gil_waiter(7), ACTIVITY_WORKING);
}

TEST(a_thread_that_gets_no_cpu_is_in_doubt_and_not_working)
{
    struct thread_snapshot snapshot = { .running = true, .starved = true };
    struct thread thread = { .snapshot = &snapshot };

    for (int look = 0; look < LOOKS; look++) {
        snapshot.reading++;
        judge_progress(&thread, &(struct look_time){ .now = look * SECOND / LOOKS,
                                                     .watch = SECOND,
                                                     .first = look == 0 });
    }
    assert_int_equal(thread.progress.activity, ACTIVITY_UNSURE);
    assert_true(lacks_samples(&thread));
}

RUN_TESTS(cmocka_unit_test(a_thread_that_gets_no_cpu_is_in_doubt_and_not_working),
          cmocka_unit_test(waking_to_ask_again_is_no_progress),
          cmocka_unit_test(a_lock_that_changes_hands_is_a_new_wait))
