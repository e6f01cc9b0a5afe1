#include "inspector/watchdog/decision.h"

#include <sys/param.h>

/* Documented with --confirm, so scripts rely on it. */
enum { INFERRED_FACTOR = 10 };

static enum decision after(int64_t limit, int64_t elapsed)
{
    if (!limit)
        return DECISION_IGNORE;
    return elapsed >= limit ? DECISION_END : DECISION_WAIT;
}

/* If an inferred holder is the wrong one, any thread that still runs may be the right one. */
static enum decision decide_early(const struct watchdog_options *options,
                                  const struct finding_state *state)
{
    if (!options->early || state->timer_may_end)
        return DECISION_IGNORE;
    if (state->confidence == CONFIDENCE_PROVEN)
        return after(options->confirm, state->age);
    return after(options->confirm, MIN(state->age, state->rest_quiet) / INFERRED_FACTOR);
}

/* --stall and --spin are the user's own word that no healthy wait or spin lasts that long. */
enum decision decide(const struct watchdog_options *options, const struct finding_state *state)
{
    enum decision on_request = after(options->stall, state->age);

    if (state->spins || state->kind == VERDICT_SPINNING)
        on_request = MAX(on_request, after(options->spin, state->age));
    switch (state->kind) {
    case VERDICT_DEADLOCK:
    case VERDICT_ABANDONED:
        return MAX(decide_early(options, state), on_request);
    case VERDICT_STALLED:
    case VERDICT_SPINNING:
        return on_request;
    default:
        return DECISION_IGNORE;
    }
}
