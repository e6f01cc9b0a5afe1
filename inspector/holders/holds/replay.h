/*
 * Runs a function along all of its ways at once, merging them where they meet, until nothing
 * changes. Unlike the explorer, which runs an instruction once, it tells what holds on every way.
 */
#pragma once

#include "inspector/holders/holds/lock_events.h"
#include "inspector/holders/holds/machine.h"

struct replay_state {
    struct machine machine;
    struct acquires acquires;
};

/* The caller fills in the first four fields. It may put this first in a larger struct. */
struct replay {
    const struct thread_view *view;
    const struct lock_targets *awaited;
    struct step_budget *budget;
    /* `code` is in the frame's own function. False ends the way. */
    bool (*on_event)(struct replay *replay, struct acquires *acquires, size_t frame, uint64_t code,
                     const struct lock_event *event);
    bool unexplored;     /* some call, other than into libc, or some jump could not be followed */
    struct map too_long; /* by callee, the steps in which it did not finish */
    struct arena arena;
};

/*
 * Runs a frame from the start of its function to its pc. On entry, `state` is the caller's at the
 * call, with `target` as where that went, or 0 if unknown. Both are updated for the next frame.
 * False if the pc was not reached, and then the acquires are as they were.
 */
bool replay_to_pc(struct replay *replay, size_t frame, struct replay_state *state,
                  uint64_t *target);

/* Runs a frame from its pc onwards. True if it may return. */
bool replay_from_pc(struct replay *replay, size_t frame);

/* Whether the code is that of a shared libc, its loader or a sanitizer. */
bool is_libc_code(const struct process *process, uint64_t code);
