/* The parts of the pending-unlock visitor, for the visitors that are variants of it. */
#pragma once

#include "inspector/holders/code/explorer.h"
#include "inspector/holders/walk.h"

enum {
    /* For one frame. It keeps one huge function from using up the budget of a whole lock. */
    LOCK_WALK_STEPS = 20000,
    /* The same for a thorough walk, which few threads get. It has room for a dozen large calls. */
    THOROUGH_WALK_STEPS = 150000,
    /* Unoptimised, dropping a Rust vector of guards is some 15 calls away from the unlock. */
    LOCK_WALK_DEPTH = 32,
    /* Tables of locks have up to a few hundred stripes. */
    LOCK_WALK_TURNS = 512,
};

struct lock_walk {
    struct explorer explorer;
    const struct lock_target *target;
    bool thorough;
    bool unseen;         /* as in struct pending_unlock */
    uint64_t other_lock; /* the latest other lock or atomic word that any path has used */
};

struct lock_path {
    struct path path;
    /* The pc after a call that took another lock of the family; 0 once one has been released. */
    uint64_t other_lock_at;
    bool other_lock_unknown; /* that lock's address is unknown, so it may be this one */
    uint64_t lock_of_turn;   /* the walk's `other_lock` when this turn of a loop began */
    unsigned spare_turns;    /* those that it was given without clear progress through locks */
};

struct lock_invocation {
    struct invocation invocation;
    struct pending_unlock found; /* `returns` is left to the invocation */
    bool locks_in_loop;          /* a loop takes other locks, and not all of its turns were seen */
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

/* How far to go into a call that is none of the family's own. */
enum call_choice choose_entry(struct invocation *invocation, const struct path *path,
                              const struct call *call);
/* Keeps the walk's `other_lock` up to date. */
void note_other_word(struct invocation *invocation, const struct access *access);
/* Whether the instruction was an atomic write of the lock's size to an unknown address. */
bool may_be_blind_acquire(const struct invocation *invocation,
                          const struct instruction *instruction, const struct step *step);

/* The callbacks of `struct visitor`. They need the three structs above. */
bool lock_on_access(struct invocation *invocation, struct path *path, const struct access *access);
enum call_choice lock_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call);
bool lock_after_call(struct invocation *invocation, struct path *path,
                     const struct invocation *callee);
bool lock_wants_turn(struct invocation *invocation, struct path *path, int64_t first_step);
void lock_on_revisit(struct invocation *invocation, const struct path *path, int64_t first_step);
bool lock_wants_other_ways(struct invocation *invocation);
