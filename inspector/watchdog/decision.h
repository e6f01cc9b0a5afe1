/* Whether a finding ends its processes. A lead never does: it is left to --idle and the limit. */
#pragma once

#include "inspector/watchdog/watchdog.h"

/* What is known of a finding at one poll. Times are nanoseconds. */
struct finding_state {
    enum verdict kind;
    enum confidence confidence;
    bool timer_may_end; /* the program may be waiting on purpose for an alarm that it has set */
    bool spins;         /* a culprit does, as in a cycle of spinlocks */
    int64_t age;        /* since its threads last moved */
    int64_t rest_quiet; /* for an inference: since a thread ran that might yet end it */
};

enum decision {
    DECISION_IGNORE, /* these options would not end it, however long it lasted */
    DECISION_WAIT,
    DECISION_END,
};

enum decision decide(const struct watchdog_options *options, const struct finding_state *state);
