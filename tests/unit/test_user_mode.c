/* Whether a running thread may be stopped, from series of counters. */
#include "tests/unit/unit.h"

#include <string.h>

#include "base/attributes.h"
#include "base/clock.h"
#include "inspector/capture/live/user_mode.h"

/*
 * The advice after a series of readings, each of which adds one thing: u a user tick, s a system
 * tick, b both, r a finished read, R a large one, z a sleep, y a turn of a microsecond, and .
 * nothing.
 */
static enum stop_advice advice_after(const char *readings, bool can_rerun_calls)
{
    struct usage_history history = { 0 };
    struct thread_usage now = { .run_time = 1 };
    enum stop_advice advice = advise_on_stop(&history, &now, can_rerun_calls);

    for (const char *at = readings; *at; at++) {
        now.user_ticks += *at == 'u' || *at == 'b';
        now.system_ticks += *at == 's' || *at == 'b';
        now.transfers += *at == 'r' || *at == 'R';
        now.bytes += *at == 'R' ? 1 << 20 : 0;
        now.sleeps += *at == 'z';
        now.turns += *at == 'y';
        now.run_time += *at == 'y' ? MICROSECOND : strchr("usb", *at) ? 10 * MILLISECOND : 0;
        advice = advise_on_stop(&history, &now, can_rerun_calls);
    }
    return advice;
}

TEST(a_stop_needs_evidence_of_user_code)
{
    static const struct {
        const char *readings;
        enum stop_advice with_rerun, without;
    } rows[] = {
        { "........", ADVICE_WAIT, ADVICE_WAIT }, /* starved */
        { "u", ADVICE_WAIT, ADVICE_WAIT },
        { "u.u", ADVICE_STOP, ADVICE_STOP },
        { "uus", ADVICE_WAIT, ADVICE_WAIT }, /* it may have begun a long call */
        { "uub", ADVICE_WAIT, ADVICE_WAIT },
        { "uur", ADVICE_LEAVE, ADVICE_LEAVE },
        { "uuz", ADVICE_LEAVE, ADVICE_LEAVE },
        { "ruu", ADVICE_STOP, ADVICE_STOP },
        { "Ruuuuuuuuuu", ADVICE_WAIT, ADVICE_WAIT },
        { "Ruuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuuu", ADVICE_STOP, ADVICE_STOP },
        { "uru", ADVICE_WAIT, ADVICE_WAIT },
        { "ussssssssssss", ADVICE_LEAVE, ADVICE_LEAVE },
        { "sususu", ADVICE_STOP, ADVICE_LEAVE }, /* brief calls */
        { "sususus", ADVICE_WAIT, ADVICE_WAIT },
        { "susursu", ADVICE_WAIT, ADVICE_WAIT },
        { "yyyyyyyy", ADVICE_STOP, ADVICE_LEAVE },
        { "syyyyyyyy", ADVICE_WAIT, ADVICE_WAIT },
    };

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (advice_after(rows[i].readings, true) != rows[i].with_rerun ||
            advice_after(rows[i].readings, false) != rows[i].without)
            fail_msg("wrong advice after \"%s\"", rows[i].readings);
}

RUN_TESTS(cmocka_unit_test(a_stop_needs_evidence_of_user_code))
