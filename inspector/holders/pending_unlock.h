/* The parts of the pending-unlock visitor, for the visitors that are variants of it. */
#pragma once

#include "inspector/holders/code/explorer.h"
#include "inspector/holders/walk.h"

enum {
    /* For one frame. It keeps one huge function from using up the budget of a whole lock. */
    LOCK_WALK_STEPS = 20000,
    /* At -O0, a C++ guard's destructor is several calls away from the write that unlocks. */
    LOCK_WALK_DEPTH = 8,
};

struct lock_walk {
    struct explorer explorer;
    const struct lock_target *target;
};

struct lock_path {
    struct path path;
    /* The pc after a call that took another lock of the family; 0 once one has been released. */
    uint64_t other_lock_at;
    bool other_lock_unknown; /* that lock's address is unknown, so it may be this one */
};

struct lock_invocation {
    struct invocation invocation;
    struct pending_unlock found; /* `returns` is left to the invocation */
    bool locks_in_loop;          /* a loop takes other locks, and only its first turn was seen */
};

static inline const struct lock_target *walked_lock(const struct invocation *invocation)
{
    return ((const struct lock_walk *)invocation->explorer)->target;
}

static inline struct pending_unlock *found_in(struct invocation *invocation)
{
    return &((struct lock_invocation *)invocation)->found;
}

/* Makes the path see `value` in the lock's word. */
void assume_lock_word(struct lock_walk *walk, struct path *path, struct value value);
/* Whether the call's first argument is the lock, and its name fits `patterns`. */
bool calls_on_lock(const struct invocation *invocation, const struct path *path,
                   const struct call *call, const char *patterns);

/* The callbacks of `struct visitor`. They need the three structs above. */
bool lock_on_access(struct invocation *invocation, struct path *path, const struct access *access);
enum call_choice lock_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call);
bool lock_after_call(struct invocation *invocation, struct path *path,
                     const struct invocation *callee);
void lock_on_revisit(struct invocation *invocation, const struct path *path, int64_t first_step);
bool lock_wants_other_ways(struct invocation *invocation);
