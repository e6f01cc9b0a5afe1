/*
 * Four questions about one frame and one lock, each answered by a visitor of the explorer. The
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
    bool skips_release;   /* a callee that releases it may also return without doing so */
    bool unseen;          /* code that was not followed, or not to a known address, might take it */
    bool dead_end;        /* every path ends in a call that does not return, such as exit */
    bool cut_short;       /* the frame's own code was not followed to its end */
};

struct pending_unlock walk_frame(const struct thread_view *view, const struct frame *frame,
                                 const struct lock_target *target, struct step_budget *budget);

/*
 * What one frame leaves for its caller, such as a guard that it writes into the caller's stack.
 * Declare it zeroed, with CLEANUP(frame_return_deinit).
 */
struct frame_return {
    const struct frame *to; /* the caller, if there was exactly one way to return; or else null */
    struct emulator state;
    struct arena arena;
};

void frame_return_deinit(struct frame_return *left);

/*
 * As walk_frame, for one frame after another. `left` is what the last one left, and becomes what
 * this one leaves. A thorough walk costs more: it enters every call that could know of the lock.
 */
struct pending_unlock walk_next_frame(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, bool thorough,
                                      struct frame_return *left, struct step_budget *budget);

/* Whether the paths from a function's start to its frame's pc leave it with the lock. */
enum past_acquire {
    PAST_NONE,
    PAST_POSSIBLE, /* by an attempt that may have failed, or on a lock whose address is unknown */
    PAST_SOME_PATH,
    PAST_EVERY_PATH,
};

enum past_acquire find_past_acquire(const struct thread_view *view, const struct frame *frame,
                                    const struct lock_target *target, struct step_budget *budget);

/* Whether, if the function was called with the lock, some such path has released it. */
bool may_have_let_go(const struct thread_view *view, const struct frame *frame,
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
