#include "inspector/capture/live/user_mode.h"

#include <stdlib.h>

#include "base/clock.h"
#include "inspector/capture/proc/procfs.h"

enum {
    /* Of 10,300 looks at threads in long calls, none showed two user ticks and nothing else. */
    USER_TICKS_NEEDED = 2,
    /* An interrupt can give a spinner one system tick. A loop of brief calls gets several. */
    SYSTEM_TICKS_OF_A_LONG_CALL = 12,
    RETURNS_NEEDED = 3,
    YIELDS_NEEDED = 8,
    /*
     * Two ticks are not enough for a thread that computes between large transfers: one lost 5 reads
     * in 54 stops, and none once it had to show 50 ticks.
     */
    LARGE_TRANSFER_BYTES = 32 * 1024,
    TICKS_AFTER_LARGE_TRANSFERS = 50,
};
/* The scheduler's shortest slice is 750 microseconds, and a yield takes a few. */
static const uint64_t longest_turn_of_a_yield = 20 * MICROSECOND;

static bool add_field(const char *text, const char *name, uint64_t *sum)
{
    const char *value = procfs_field(text, name);

    *sum += value ? strtoull(value, NULL, 10) : 0;
    return value;
}

bool read_thread_usage(int tasks, pid_t tid, struct thread_usage *ret)
{
    struct task_counters counters;
    struct task_stat stat;
    char text[8192];

    if (!procfs_read_stat(tasks, tid, &stat) || !procfs_read_counters(tasks, tid, &counters))
        return false;
    *ret = (struct thread_usage){ .user_ticks = stat.user_ticks,
                                  .system_ticks = stat.system_ticks,
                                  .run_time = counters.run_time,
                                  .turns = counters.turns };
    return procfs_read(tasks, text, sizeof text, "%d/io", tid) &&
           add_field(text, "syscr", &ret->transfers) && add_field(text, "syscw", &ret->transfers) &&
           add_field(text, "rchar", &ret->bytes) && add_field(text, "wchar", &ret->bytes) &&
           procfs_read(tasks, text, sizeof text, "%d/status", tid) &&
           add_field(text, "voluntary_ctxt_switches", &ret->sleeps);
}

/* Beside other work, a loop on sched_yield gives up the CPU too soon to collect any ticks. */
static bool gives_up_every_turn(const struct usage_history *history)
{
    const struct thread_usage *now = &history->latest;
    uint64_t turns = now->turns - history->start.turns;

    return now->run_time && turns >= YIELDS_NEEDED &&
           now->run_time - history->start.run_time < turns * longest_turn_of_a_yield &&
           now->system_ticks <= SYSTEM_TICKS_OF_A_LONG_CALL * (now->user_ticks + 1);
}

enum stop_advice advise_on_stop(struct usage_history *history, const struct thread_usage *now,
                                bool can_rerun_calls)
{
    bool begun = history->begun;

    if (!begun || now->transfers != history->start.transfers ||
        now->sleeps > history->start.sleeps) {
        *history = (struct usage_history){ .begun = true, .start = *now, .latest = *now };
        return begun ? ADVICE_LEAVE : ADVICE_WAIT;
    }

    uint64_t user = now->user_ticks - history->latest.user_ticks;
    uint64_t system = now->system_ticks - history->latest.system_ticks;
    history->latest = *now;
    if (system) {
        /* If it gained both kinds, their order is unknown: assume that it is in the kernel now. */
        history->user_ticks_in_a_row = 0;
        history->system_ticks_in_a_row = user ? 1 : history->system_ticks_in_a_row + system;
    } else if (user) {
        history->user_ticks_in_a_row += user;
        history->returns += history->system_ticks_in_a_row > 0;
        history->system_ticks_in_a_row = 0;
    }
    bool may_be_between_transfers =
        now->bytes > now->transfers * LARGE_TRANSFER_BYTES &&
        now->user_ticks - history->start.user_ticks < TICKS_AFTER_LARGE_TRANSFERS;
    if (!may_be_between_transfers && history->user_ticks_in_a_row >= USER_TICKS_NEEDED)
        return ADVICE_STOP;

    /* It keeps coming back from calls that neither block, read nor write, and has just done so. */
    bool makes_brief_calls = history->returns >= RETURNS_NEEDED && user && !system;
    if (!may_be_between_transfers && (makes_brief_calls || gives_up_every_turn(history)))
        return can_rerun_calls ? ADVICE_STOP : ADVICE_LEAVE;

    /* One that has next to no user time in its whole life need not be watched for as long. */
    bool lives_in_kernel = now->system_ticks > SYSTEM_TICKS_OF_A_LONG_CALL * (now->user_ticks + 1);
    return history->system_ticks_in_a_row >= (lives_in_kernel ? 2 : SYSTEM_TICKS_OF_A_LONG_CALL)
               ? ADVICE_LEAVE
               : ADVICE_WAIT;
}
