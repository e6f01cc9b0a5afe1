/* A finding from one look, kept until its threads move or it has lasted long enough to end them. */
#pragma once

#include "inspector/watchdog/decision.h"
#include "inspector/watchdog/watched_tree.h"

struct pending_party {
    pid_t pid;
    pid_t tid;          /* for a task, its process's main thread */
    int64_t task;       /* 0 for a thread */
    bool culprit;       /* or else a waiter; it is enough that one waiter is still */
    bool spared;        /* a waiter that shows the finding, and can go on once the culprit ends */
    bool followed;      /* polls show its moves: it is in the tree, and waits without waking */
    int64_t not_before; /* if it is not followed: when it last ran, as far as the report knows */
};

struct pending_finding {
    uint64_t key; /* the same for the same finding in another report */
    enum verdict kind;
    enum confidence confidence;
    bool has_way_out, timer_may_end; /* as in the finding */
    bool spins;                      /* a culprit does */
    bool open; /* it has a thread in the tree, and has not yet gone to the last check */
    int64_t first_seen, last_seen;
    struct LIST_OF(struct pending_party) parties;
};

/* `threads` maps the report's thread ids to its threads, and `processes` to their processes. */
struct report_index {
    struct map threads, processes;
};

void report_index_init(struct arena *arena, const struct report *report, struct report_index *ret);

/* Makes one from a finding of a look that began at `seen_at`. Its parties go in `arena`. */
void pending_finding_init(struct pending_finding *pending, struct arena *arena,
                          const struct watched_tree *tree, const struct report_index *index,
                          const struct report_finding *finding, int64_t seen_at);

/* How long the finding has lasted, as of the last poll; negative if its threads have moved. */
int64_t pending_finding_age(const struct pending_finding *pending, const struct tree_poll *poll);

/* As of the last poll. One that is not open, or whose threads have moved, is to be ignored. */
enum decision pending_finding_decide(const struct pending_finding *pending,
                                     const struct watched_tree *tree);

/*
 * Whether a party is a task. Polls cannot show that a task has moved, so such a finding lasts only
 * as long as further looks repeat it.
 */
bool pending_finding_has_tasks(const struct pending_finding *pending);

/*
 * Call it once the findings of a look at `targets` have been noted. It closes a finding with tasks
 * that the look could have repeated and did not.
 */
void pending_finding_end_look(struct pending_finding *pending, const struct pid_list *targets,
                              int64_t seen_at);

/* Whether only watching can tell that all of its threads are still stuck. */
bool pending_finding_needs_watching(const struct pending_finding *pending);

/* Adds the processes that a look needs in order to find it again, if they are not listed yet. */
void pending_finding_list_targets(const struct pending_finding *pending,
                                  const struct tree_poll *poll, struct arena *arena,
                                  struct pid_list *ret);
/* The same for those of them that are to be ended. */
void pending_finding_list_processes(const struct pending_finding *pending,
                                    const struct tree_poll *poll, struct arena *arena,
                                    struct pid_list *ret);
