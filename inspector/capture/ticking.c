#include "inspector/capture/ticking.h"

#include <sys/param.h>

#include "base/clock.h"

/* With cold caches, one turn of a Python loop around a timed wait takes about a fifth of this. */
static const uint64_t longest_tick = MILLISECOND;
/* Many short ticks may use 1 part in this many of a CPU. */
enum { TICK_SHARE = 25 };

static bool is_next_to_nothing(const struct tick_reading *before, const struct tick_reading *now)
{
    const struct effort *a = &before->effort, *b = &now->effort;
    uint64_t elapsed = (uint64_t)MAX(now->time - before->time, 0);
    uint64_t allowed =
        MIN((b->turns - a->turns) * longest_tick, longest_tick + elapsed / TICK_SHARE);

    return a->known && b->known && b->run_time && a->bytes == b->bytes && a->faults == b->faults &&
           b->run_time - a->run_time <= allowed;
}

/*
 * A timer that has slept for some time will sleep as long again. A thread that instead blocks
 * several times in quick succession has waited for something else too, such as a server's reply.
 */
static bool keeps_its_rhythm(const struct tick_reading *before, int64_t unmoved_until,
                             const struct tick_reading *now)
{
    int64_t slept = unmoved_until - before->time;

    return slept <= 0 || now->effort.turns - before->effort.turns <=
                             1 + (uint64_t)(MAX(now->time - unmoved_until, 0) / slept);
}

enum wake judge_wake(struct tick_reading *last_blocked, int64_t unmoved_until,
                     const struct tick_reading *now)
{
    bool slight = last_blocked->timed && is_next_to_nothing(last_blocked, now) &&
                  keeps_its_rhythm(last_blocked, unmoved_until, now);

    if (slight && now->running)
        return WAKE_UNFINISHED;
    bool ticked =
        slight && now->timed && now->pc == last_blocked->pc && now->sp == last_blocked->sp;
    *last_blocked = *now;
    return ticked ? WAKE_TICK : WAKE_WORK;
}
