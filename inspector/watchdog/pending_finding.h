/* A finding from one look, kept until its threads move or it has stood for long enough. */
#pragma once

#include "inspector/watchdog/decision.h"
#include "inspector/watchdog/look_budget.h"

struct party {
    pid_t pid, tid;
    bool culprit;  /* or else a waiter, of which one that stands is enough */
    bool followed; /* the pulse tells whether it has moved: it is ours, and waits without waking */
    int64_t not_before; /* if it is not followed: when it last ran, as far as the report knows */
};

struct charge {
    uint64_t key; /* the same for the same finding in another report */
    enum verdict kind;
    enum confidence confidence;
    bool has_way_out, timer_may_end; /* as in the finding */
    bool spins;                      /* a culprit does */
    bool open; /* false if none of its threads is ours, or once it has gone to the last check */
    int64_t first_seen, last_seen;
    struct LIST_OF(struct party) parties;
};

/* `threads` maps the report's thread ids to its threads, and `processes` to their processes. */
struct report_index {
    struct map threads, processes;
};

void charge_index_report(struct arena *arena, const struct report *report,
                         struct report_index *ret);

/* Of a look that began at `seen_at`. */
void charge_init(struct charge *charge, struct arena *arena, const struct watch *watch,
                 const struct report_index *index, const struct report_finding *finding,
                 int64_t seen_at);

/* How long the finding has stood, as of the last poll; negative if its threads have moved since. */
int64_t charge_age(const struct charge *charge, const struct pulse *pulse);

/* As of the last poll. One that is not open, or whose threads have moved, is to be ignored. */
enum decision charge_decide(const struct charge *charge, const struct watch *watch);

/* Whether only watching can tell that all of its threads are still stuck. */
bool charge_needs_watching(const struct charge *charge);

/* Adds its processes that are in the tree, if they are not listed yet. */
void charge_list_processes(const struct charge *charge, const struct pulse *pulse,
                           struct arena *arena, struct pid_list *ret);
