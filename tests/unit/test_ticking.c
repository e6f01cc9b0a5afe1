/* What a thread may do between two readings, and still count as a timer. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inspector/findings/progress/progress.h"
#include "inspector/model/scene.h"

/* What it has done in one second, after which it is in a timed wait at the same place. */
struct second {
    uint64_t turns, microseconds, bytes, faults, pc_step, sp_step;
    bool running, untimed, was_untimed, hidden;
    int64_t unmoved_for;
};

static enum wake judge_second(struct second did)
{
    struct tick_reading before = { .time = SECOND,
                                   .effort = { .known = true, .run_time = SECOND },
                                   .timed = !did.was_untimed };
    struct tick_reading now = { .time = 2 * SECOND,
                                .effort = { .known = !did.hidden,
                                            .run_time = SECOND + did.microseconds * MICROSECOND,
                                            .turns = did.turns,
                                            .bytes = did.bytes,
                                            .faults = did.faults },
                                .running = did.running,
                                .timed = !did.untimed && !did.running,
                                .pc = did.pc_step,
                                .sp = did.sp_step };

    return judge_wake(&before, SECOND + did.unmoved_for, &now);
}

TEST(a_tick_does_next_to_nothing_and_returns_to_its_wait)
{
    static const struct {
        struct second did;
        enum wake expected;
    } rows[] = {
        { { .turns = 1, .microseconds = 900 }, WAKE_TICK },
        { { .turns = 1, .microseconds = 1100 }, WAKE_WORK },
        { { .turns = 1000, .microseconds = 30000 }, WAKE_TICK },
        { { .turns = 1000, .microseconds = 50000 }, WAKE_WORK },
        { { .turns = 1, .bytes = 1 }, WAKE_WORK },
        { { .turns = 1, .faults = 1 }, WAKE_WORK },
        { { .turns = 1, .pc_step = 2 }, WAKE_WORK },
        { { .turns = 1, .sp_step = 16 }, WAKE_WORK },
        { { .turns = 1, .untimed = true }, WAKE_WORK },
        { { .turns = 1, .was_untimed = true }, WAKE_WORK },
        { { .turns = 1, .hidden = true }, WAKE_WORK },
        { { .running = true }, WAKE_UNFINISHED },
        { { .turns = 1, .microseconds = 1100, .running = true }, WAKE_WORK },
        { { .turns = 1, .unmoved_for = 750 * MILLISECOND }, WAKE_TICK },
        { { .turns = 2, .unmoved_for = 750 * MILLISECOND }, WAKE_WORK },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (judge_second(rows[i].did) != rows[i].expected)
            fail_msg("row %zu gives %d", i, judge_second(rows[i].did));
}

/* A thread that wakes from a sleep before each of ten looks, and prints before one of them. */
static struct progress watch_sleeper(int prints_at)
{
    struct thread_snapshot snapshot = { .call.kind = CALL_SLEEP, .effort.known = true };
    struct thread thread = { .snapshot = &snapshot };

    for (int look = 0; look < 10; look++) {
        snapshot.reading++;
        snapshot.effort.turns++;
        snapshot.effort.run_time += 50 * MICROSECOND;
        snapshot.effort.bytes += look == prints_at;
        judge_progress(&thread, &(struct look_time){
                                    .now = look * SECOND / 10, .watch = SECOND, .first = !look });
    }
    return thread.progress;
}

TEST(a_ticking_thread_is_at_rest_but_not_still)
{
    struct progress silent = watch_sleeper(-1), settling = watch_sleeper(1),
                    printing = watch_sleeper(5);

    assert_true(progress_is_at_rest(&silent));
    assert_int_equal(silent.activity, ACTIVITY_WORKING);
    assert_true(progress_is_ticking(&settling));
    assert_false(progress_is_at_rest(&printing));
}

RUN_TESTS(cmocka_unit_test(a_tick_does_next_to_nothing_and_returns_to_its_wait),
          cmocka_unit_test(a_ticking_thread_is_at_rest_but_not_still))
