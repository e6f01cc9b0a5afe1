/* What the passes about parties that cannot go on share. */
#pragma once

#include "inspector/findings/graph/search.h"

/* The party that stands for a process none of whose threads can run; or null. */
struct thread *halted_representative(const struct process *process);

/* A debugger that waits for its inferior has stopped it on purpose. */
bool is_traced_by(const struct thread *party, const struct process *waiter);

/* One search for the waits that end in halted parties. */
struct halt_search {
    struct finding_search *search;
    struct thread **representatives; /* by process; see halted_representative */
    bool *halted;                    /* by party */
    struct wait_graph waits;
};

/* No party is halted yet. Flag some, build the graph, and then ask for the victims of each. */
struct halt_search begin_halt_search(struct finding_search *search);
void build_halt_graph(struct halt_search *halts);
/* Adds the unexplained parties that are stuck behind `culprit`, nearest first. */
void add_halt_victims(struct halt_search *halts, const struct thread *culprit,
                      struct suspicion *stall);
