/* Names the holders of locks that record none, with the evidence; or says why it cannot. */
#pragma once

#include "inspector/holders/walk.h"

struct ownerless_lock {
    struct lock_target target;
    unsigned holds;    /* how many there are: 1, or the readers; 0 if they are not counted */
    bool shared;       /* with other processes, whose threads are not walked */
    bool waiter_keeps; /* getting past the wait leaves nothing to release, as with pthread_once */
    struct module *module; /* if only this module's code can hold it */
    const char *subsystem; /* optional: functions, as for string_matches, that take it inside */
};

/* Fills the holders or candidates of every resource that has `ownerless`, within a work budget. */
void infer_holders(struct scene *scene);

/* Whether the thread, once its wait is over, will take the word and later release it. */
bool uses_word_as_lock(struct thread *thread, const struct lock_target *target,
                       struct step_budget *budget);

/* A thread that does not wait for the resource and will release `target` next; or null. */
const struct thread *find_releaser(struct resource *resource, const struct lock_target *target,
                                   struct step_budget *budget);
