/* What could wake a process in which every party waits for another, or for nobody. */
#pragma once

#include "inspector/findings/graph/search.h"

enum parking_kind {
    PARKED_NOT,          /* something runs, times out, or can be woken from outside */
    PARKED_UNTIL_SIGNAL, /* only a signal's handler could wake it */
    PARKED_MAYBE,        /* as far as a core file shows, which lacks the handlers and the timers */
    PARKED_FOR_GOOD,
};

struct parking {
    enum parking_kind kind;
    uint64_t signals; /* that could wake it: bit N-1 for signal N */
};

/* From this look alone. The driver must still check that no party has moved since. */
struct parking judge_parking(struct process *process);

bool has_explained_party(const struct finding_search *search, const struct process *process);

/* A suspicion that stands only while no party of the culprits' process moves. */
struct suspicion *add_parked_suspicion(struct finding_search *search, enum verdict kind,
                                       const struct thread_list *culprits);
