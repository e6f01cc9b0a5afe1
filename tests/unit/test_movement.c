/* What counts as a thread's own movement, and what as the effect of our stop. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inspector/capture/proc/movement.h"

static const struct task_call blocked = {
    .number = 1, .args = { 1, 2 }, .sp = 0x7000, .pc = 0x400
};

static enum movement after(struct task_call now, uint64_t turns, int64_t run_time, unsigned stops)
{
    return movement_after_stops(
        &blocked, &now, (struct task_counters){ .run_time = run_time, .turns = turns }, stops);
}

TEST(a_stop_excuses_only_a_few_turns)
{
    assert_int_equal(after(blocked, 8, MICROSECOND, 1), MOVEMENT_NONE);
    assert_int_equal(after(blocked, 9, MICROSECOND, 1), MOVEMENT_MOVED);
    assert_int_equal(after(blocked, 12, MICROSECOND, 3), MOVEMENT_NONE);
    assert_int_equal(after(blocked, 13, MICROSECOND, 3), MOVEMENT_MOVED);
}

TEST(a_thread_that_runs_on_after_a_stop_has_moved)
{
    struct task_call running = { .running = true };

    assert_int_equal(after(running, 2, MILLISECOND, 1), MOVEMENT_RETURNING);
    assert_int_equal(after(running, 2, 21 * MILLISECOND, 1), MOVEMENT_MOVED);
}

TEST(a_thread_must_block_again_where_it_was)
{
    struct task_call deeper = blocked, other_timeout = blocked;
    struct task_call suspended = { .number = -1, .sp = blocked.sp, .pc = blocked.pc };

    deeper.sp -= 16;
    other_timeout.args[3] = 500;
    assert_int_equal(after(deeper, 2, MICROSECOND, 1), MOVEMENT_MOVED);
    assert_int_equal(after(other_timeout, 2, MICROSECOND, 1), MOVEMENT_MOVED);
    assert_int_equal(after(suspended, 2, MICROSECOND, 1), MOVEMENT_NONE);
}

TEST(a_fifth_of_the_time_in_the_kernel_fits_a_loop_on_sched_yield)
{
    assert_int_equal(classify_cpu_use(4, 0), CPU_USE_UNKNOWN);
    assert_int_equal(classify_cpu_use(0, 4), CPU_USE_UNKNOWN);
    assert_int_equal(classify_cpu_use(5, 0), CPU_USE_COMPUTING);
    assert_int_equal(classify_cpu_use(4, 1), CPU_USE_CALLING);
    assert_int_equal(classify_cpu_use(81, 20), CPU_USE_COMPUTING);
}

RUN_TESTS(cmocka_unit_test(a_stop_excuses_only_a_few_turns),
          cmocka_unit_test(a_thread_that_runs_on_after_a_stop_has_moved),
          cmocka_unit_test(a_thread_must_block_again_where_it_was),
          cmocka_unit_test(a_fifth_of_the_time_in_the_kernel_fits_a_loop_on_sched_yield))
