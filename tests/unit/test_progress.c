/* Series of looks that a live process would show only now and then. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inspector/findings/progress/progress.h"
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

/* How a running thread changes from each look to the next. */
struct runner {
    uint64_t pc_step;  /* it alternates between two places this far apart */
    size_t counter_at; /* if not 0, a byte this far up its stack counts */
    int yields_one_in; /* looks, if it calls sched_yield at all */
    uint64_t user_ticks, system_ticks;
    bool barely_runs, writes;
    int places; /* if there are more than two */
};

static enum activity watch_runner(struct runner runner, int looks)
{
    static const struct arch arch = { 0 };
    static const struct stack stack = { 0 };
    uint8_t bytes[1024] = { 0 };
    struct process process = { .arch = &arch };
    struct thread_snapshot snapshot = { .running = true,
                                        .registers.known = 1,
                                        .stack = { .size = sizeof bytes, .bytes = bytes } };
    struct thread thread = { .snapshot = &snapshot, .process = &process, .stack = &stack };

    for (int look = 0; look < looks; look++) {
        bool yields = runner.yields_one_in && look % runner.yields_one_in == 0;
        snapshot.reading++;
        snapshot.registers.pc =
            0x1000 + look % (runner.places ? runner.places : 2) * runner.pc_step;
        snapshot.call.kind = yields ? CALL_YIELD : CALL_NONE;
        snapshot.user_ticks += runner.user_ticks;
        snapshot.system_ticks += runner.system_ticks;
        snapshot.run_time += runner.barely_runs ? MICROSECOND : 10 * MILLISECOND;
        snapshot.effort.bytes += runner.writes;
        bytes[runner.counter_at] += runner.counter_at != 0;
        judge_progress(&thread, &(struct look_time){ .now = look * SECOND / LOOKS,
                                                     .watch = SECOND,
                                                     .first = look == 0 });
    }
    return thread.progress.activity;
}

TEST(a_spin_is_a_small_loop_whose_state_stays_the_same)
{
    static const struct {
        struct runner runner;
        int looks;
        enum activity expected;
    } rows[] = {
        { { .user_ticks = 5 }, 3, ACTIVITY_UNSURE },
        { { .user_ticks = 5 }, 4, ACTIVITY_SPINNING },
        { { .user_ticks = 5, .pc_step = 500 }, LOOKS, ACTIVITY_SPINNING },
        { { .user_ticks = 5, .pc_step = 600 }, LOOKS, ACTIVITY_WORKING },
        { { .user_ticks = 5, .counter_at = 255 }, LOOKS, ACTIVITY_WORKING },
        { { .user_ticks = 5, .counter_at = 256 }, LOOKS, ACTIVITY_SPINNING },
        { { .user_ticks = 5, .pc_step = 4, .places = 5 }, 6, ACTIVITY_UNSURE },
        { { .user_ticks = 5, .pc_step = 4, .places = 5 }, 7, ACTIVITY_SPINNING },
        { { .user_ticks = 5, .writes = true }, LOOKS, ACTIVITY_WORKING },
        { { .barely_runs = true }, LOOKS, ACTIVITY_UNSURE },
        /* Loops on sched_yield, and work that yields now and then. */
        { { .yields_one_in = 1, .user_ticks = 2, .system_ticks = 4 }, LOOKS, ACTIVITY_SPINNING },
        { { .yields_one_in = 1 }, LOOKS, ACTIVITY_SPINNING },
        { { .yields_one_in = 1, .user_ticks = 9, .system_ticks = 1 }, LOOKS, ACTIVITY_WORKING },
        { { .yields_one_in = 4, .counter_at = 8 }, 40, ACTIVITY_SPINNING },
        { { .yields_one_in = 10, .counter_at = 8 }, 40, ACTIVITY_WORKING },
        /* One that may be such a loop gets a few more looks in which to be caught in the call. */
        { { .counter_at = 8, .user_ticks = 5 }, 3, ACTIVITY_WORKING },
        { { .counter_at = 8, .user_ticks = 5, .system_ticks = 3 }, 3, ACTIVITY_UNSURE },
        { { .counter_at = 8 }, 3, ACTIVITY_UNSURE },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (watch_runner(rows[i].runner, rows[i].looks) != rows[i].expected)
            fail_msg("row %zu gives %d", i, watch_runner(rows[i].runner, rows[i].looks));
}

/* A thread that naps between tries of a lock, and is seen at it in only some of the looks. */
static enum activity watch_poller(int seen_one_in)
{
    struct resource lock = { .kind = WAIT_SPINLOCK, .address = 0x1000 };
    struct thread_snapshot snapshot = { 0 };
    struct thread thread = { .snapshot = &snapshot };

    for (int look = 0; look <= 3 * seen_one_in; look++) {
        snapshot.reading++;
        thread.wait = look % seen_one_in
                          ? (struct wait){ 0 }
                          : (struct wait){ .resource = &lock, .polling = true, .timed = true };
        judge_progress(&thread, &(struct look_time){ .now = look * SECOND / LOOKS,
                                                     .watch = SECOND,
                                                     .first = look == 0 });
    }
    return thread.progress.activity;
}

TEST(a_poller_may_be_caught_awake_twice_in_a_row)
{
    assert_int_equal(watch_poller(3), ACTIVITY_STILL);
    assert_int_equal(watch_poller(4), ACTIVITY_WORKING);
}

TEST(a_thread_that_wakes_for_moments_is_not_busy)
{
    struct thread_snapshot snapshot = { .run_time = 40 * MILLISECOND };
    struct thread thread = { .snapshot = &snapshot, .progress.activity = ACTIVITY_WORKING };
    struct look_time when = { .now = SECOND };

    assert_false(is_busy(&thread, &when));
    snapshot.run_time = 60 * MILLISECOND;
    assert_true(is_busy(&thread, &when));
}

static enum activity watch_one_move(int at_look)
{
    struct thread_snapshot snapshot = { 0 };
    struct thread thread = { .snapshot = &snapshot };

    for (int look = 0; look < LOOKS; look++) {
        snapshot.reading += look == at_look;
        judge_progress(&thread, &(struct look_time){ .now = look * SECOND / LOOKS,
                                                     .watch = SECOND,
                                                     .first = look == 0 });
    }
    return thread.progress.activity;
}

TEST(only_an_early_move_is_forgiven)
{
    assert_int_equal(watch_one_move(2), ACTIVITY_STILL);
    assert_int_equal(watch_one_move(3), ACTIVITY_WORKING);
}

RUN_TESTS(cmocka_unit_test(only_an_early_move_is_forgiven),
          cmocka_unit_test(a_spin_is_a_small_loop_whose_state_stays_the_same),
          cmocka_unit_test(a_poller_may_be_caught_awake_twice_in_a_row),
          cmocka_unit_test(a_thread_that_wakes_for_moments_is_not_busy),
          cmocka_unit_test(a_thread_that_gets_no_cpu_is_in_doubt_and_not_working),
          cmocka_unit_test(waking_to_ask_again_is_no_progress),
          cmocka_unit_test(a_lock_that_changes_hands_is_a_new_wait))
