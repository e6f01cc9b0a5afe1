/*
 * The pending-unlock walk. Most locks record no owner, but the holder is the thread whose next
 * operation on the lock is a release. This runs a frame's remaining code on paper to find out.
 */
#pragma once

#include "inspector/model/thread_view.h"

/* What acquiring and releasing look like in one family of locks. */
struct lock_protocol {
    unsigned size; /* of the word */
    /* Whether a write that takes the word from one value to the other gives up a hold. */
    bool (*releases)(uint64_t before, uint64_t after);
    /* Optional: functions, as for string_matches, that do so to their first argument. */
    const char *release_calls, *acquire_calls;
    uint64_t when_free;
    uint64_t
        when_held[2]; /* optional: the word with one hold and no waiter, for each kind of hold */
};

struct lock_target {
    const struct lock_protocol *protocol;
    uint64_t object, word; /* the address that calls are given, and the one that they write */
};

/* What comes first on the paths from a frame's pc to its return. */
struct walk_result {
    bool releases, acquires;
    bool acquires_itself; /* and not in some callee that has no pointer to the lock */
    bool returns;         /* on some path, without touching the lock */
    bool unfinished;      /* the budget ran out */
    bool may_release;     /* it releases a lock of this family whose address is unknown */
    bool may_acquire;     /* it returns holding one whose address is unknown */
    bool gives_back;      /* see walk_frame_once_held */
};

struct walk_result walk_frame(const struct thread_view *view, const struct frame *frame,
                              const struct lock_target *target, struct step_budget *budget);

/*
 * The same for a waiter, as if the lock had just come free. `acquires` says that it then takes the
 * word with an atomic write, and `releases` that it goes on to give it back in this same frame.
 */
struct walk_result walk_frame_once_free(const struct thread_view *view, const struct frame *frame,
                                        const struct lock_target *target,
                                        struct step_budget *budget);

/*
 * The same for a waiter, as if it had just got the lock. `gives_back` says that it then releases
 * that hold in this frame. The rest tells what comes after: a release is of a hold that it has now.
 */
struct walk_result walk_frame_once_held(const struct thread_view *view, const struct frame *frame,
                                        const struct lock_target *target,
                                        struct step_budget *budget);
