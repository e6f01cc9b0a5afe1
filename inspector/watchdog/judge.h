/*
 * Runs the looks that lead to a finding's processes being ended. A suspect is first read in place.
 * It is stopped only if that leaves a lock's holder unknown. A finding that has lasted long enough
 * (see decision.h) is checked once more, with stops.
 */
#pragma once

#include "inspector/watchdog/pending_finding.h"

/* A zeroed judge is ready. */
struct judge {
    struct arena arena; /* of `findings` */
    struct LIST_OF(struct pending_finding) findings;
    struct arena lasting_arena;
    struct map stopped_states; /* hashes of the states in which threads have been stopped */
    struct map ended_findings; /* by key */
    int64_t looked_at;
    int64_t rest; /* until the next look, if nothing changes; it doubles each time */
};

/*
 * Call it after each poll. Returns true if a finding is due to be ended. Then `report_ret` shows
 * it, and `victims` and `still_for` are filled in.
 */
bool judge_review(struct judge *judge, struct watched_tree *tree, struct report *report_ret,
                  struct incident *ret);
