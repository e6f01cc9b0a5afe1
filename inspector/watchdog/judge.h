/*
 * Decides when a finding ends processes. A suspect is read in place; it is stopped only if that
 * leaves a lock's holder unknown; and a finding that has stood is checked once more, with stops.
 */
#pragma once

#include "inspector/watchdog/pending_finding.h"

/* A zeroed judge is ready. */
struct judge {
    struct arena arena; /* of the charges */
    struct LIST_OF(struct pending_finding) findings;
    struct arena lasting_arena;
    struct map stopped_states, ended_findings;
    int64_t looked_at;
    int64_t rest; /* from then to the next look, if nothing changes; it doubles each time */
};

/*
 * To be called after each poll. Returns true if a finding has stood; then `report_ret` shows it,
 * and `victims` and `stood` are filled in.
 */
bool judge_review(struct judge *judge, struct watched_tree *tree, struct report *report_ret,
                  struct incident *ret);
