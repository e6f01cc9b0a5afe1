/* What the passes of find_suspicions share. */
#pragma once

#include "inspector/findings/graph/suspicion.h"
#include "inspector/findings/graph/wait_graph.h"

struct finding_search {
    struct scene *scene;
    const struct look_time *when;
    struct suspicion_list suspicions;
    /*
     * By node. A party is explained once it is a culprit or a victim, and later passes leave it
     * alone. A resource is, once it is the root of a finding that has no live holder to blame.
     */
    bool *explained;
};

static inline bool is_explained(const struct finding_search *search, const struct thread *party)
{
    return search->explained[party_node(party)];
}

bool is_still(const struct thread *thread);
/* It has a wait, and either sleeps in it or only runs to poll. */
bool is_blocked(const struct thread *thread);
/* Whether `process` is `top`, or descends from it through processes of the scene. */
bool is_at_or_below(const struct process *process, const struct process *top);
/* A rule for graphs: a party waits if it is blocked and has not moved. */
enum thread_role role_if_stuck(const struct thread *thread, const void *context);

/* The result is valid until the next is added. */
struct suspicion *add_suspicion(struct finding_search *search, enum verdict kind,
                                struct thread *culprit);
void add_culprit(struct finding_search *search, struct suspicion *suspicion,
                 struct thread *culprit);
/* A finding is as weak as its weakest edge. */
void weigh_holders(struct suspicion *suspicion, const struct resource *resource);

/* Records that the lock has no live holder to blame, so the culprit is only its first waiter. */
void blame_nobody(struct finding_search *search, struct suspicion *suspicion);

/* victims.c: for the suspicions from `first` on. A victim of several goes to the strongest. */
void find_victims(struct finding_search *search, size_t first);
