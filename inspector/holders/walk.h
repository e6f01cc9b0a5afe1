/*
 * Three questions about one frame and one lock, each answered by a visitor of the explorer. The
 * frame is one of the view's, and the instructions that are run come out of `budget`.
 * docs/walk.md explains them.
 */
#pragma once

#include "inspector/holders/lock_protocol.h"
#include "inspector/model/thread_view.h"

/* What is done first to the lock, on the paths from a frame's pc to its return. */
struct pending_unlock {
    bool releases, acquires;
    bool acquires_itself; /* and not only in a callee that was given no pointer to the lock */
    bool returns;         /* on some path, without touching the lock */
    bool may_release;     /* it releases a lock of this family whose address is unknown */
    bool may_acquire;     /* it returns holding one whose address is unknown */
};

struct pending_unlock walk_frame(const struct thread_view *view, const struct frame *frame,
                                 const struct lock_target *target, struct step_budget *budget);

/* What a waiter would do if the word came free now. It tells a lock from any other word. */
struct once_free {
    bool takes;    /* by an atomic write, after which it returns or releases */
    bool releases; /* in this same frame */
    bool returns;
};

struct once_free walk_frame_once_free(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, struct step_budget *budget);

/* What a waiter would do if it got the lock now. It finds a waiter that already holds the lock. */
struct once_held {
    bool gives_back;     /* it releases the new hold in this frame */
    bool releases_again; /* after that, so it has an older hold */
    bool acquires_again; /* or calls something that might */
    bool may_leave;      /* some path does neither: it returns, or could not be followed */
};

struct once_held walk_frame_once_held(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, struct step_budget *budget);
