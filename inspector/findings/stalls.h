/* Locks whose holders make no progress. This and findings.c build one list between them. */
#pragma once

#include "inspector/findings/findings.h"

struct finding_search {
    struct scene *scene;
    const struct look_time *when;
    struct suspicion_list suspicions;
};

/* The result is valid until the next is added. */
struct suspicion *add_suspicion(struct finding_search *search, enum verdict kind,
                                struct thread *culprit);
void add_culprit(struct finding_search *search, struct suspicion *suspicion,
                 struct thread *culprit);
/* A finding is as weak as its weakest edge. */
void weigh_holders(struct suspicion *suspicion, const struct resource *resource);

/* Whether the holder may be keeping the lock while processes that it has started do the work. */
bool may_hold_for_children(const struct resource *lock, const struct report_holder *holder);

/*
 * Adds a suspicion for each holder at the end of a chain of locks. As a `last_resort` it blames
 * holders that wait for locks themselves: they form a ring that some idle thread might yet break.
 */
void find_stalls(struct finding_search *search, bool last_resort);
