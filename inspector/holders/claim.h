/* What one thread's frames, walked from the innermost outwards, say about one lock. */
#pragma once

#include "inspector/holders/code/poll_loop.h"
#include "inspector/holders/walk.h"

struct ownerless_lock {
    struct lock_target target;
    unsigned holds;    /* how many there are: 1, or the readers; 0 if they are not counted */
    bool shared;       /* with other processes, whose threads are not walked */
    bool waiter_keeps; /* getting past the wait leaves nothing to release, as with pthread_once */
    struct module *module; /* if only this module's code can hold it */
    const char *subsystem; /* optional: functions, as for string_matches, that take it inside */
};

enum strength { CLAIM_NONE, CLAIM_DOUBTFUL, CLAIM_CLEAR };

/* The evidence that a thread holds a lock. */
struct claim {
    enum strength strength;
    size_t frame;   /* the index of the one that will release it */
    bool unsettled; /* with no claim: it will release a lock of this family at an unknown address */
    bool cut_short; /* with no claim: some of its frames were not walked to their ends */
    bool firm;      /* with a clear claim: its past or its future would be enough alone */
};

/* `waits` says that the thread is blocked in an acquire of this very lock. */
struct claim find_claim(struct thread *thread, const struct ownerless_lock *lock, bool waits,
                        struct step_budget *budget);

/* For when that has found too few holders. It looks into every call, and may use all of `budget`.
 */
struct claim find_claim_thoroughly(struct thread *thread, const struct ownerless_lock *lock,
                                   bool waits, struct step_budget *budget);

/*
 * Whether the thread, once its wait is over, will take the word and later release it. `polled` is
 * null unless it spins on the word.
 */
bool uses_word_as_lock(struct thread *thread, const struct lock_target *target,
                       const struct polled_word *polled, struct step_budget *budget);
