/* Follows the ways through a function's bytecode. */
#pragma once

#include "inspector/runtimes/python/bytecode/calls.h"

/* A call that acquires or releases one lock. */
struct python_lock_call {
    const struct python_call *call;
    bool releases;
    bool may_fail; /* it can return without having acquired it */
};
struct python_lock_calls LIST_OF(struct python_lock_call);

/* What a frame has done to the lock so far. A set of these has one for each way that it may have
 * come. */
enum python_lock_state {
    LOCK_UNTOUCHED = 1, /* or it has released what it acquired */
    LOCK_ACQUIRED = 2,
    LOCK_GIVEN_UP = 4, /* it has released what it did not acquire */
};

/* The states in which the code can get to instruction `to`, if it was in `initial` at `from`. */
unsigned python_lock_states(const struct python_bytecode *bytecode,
                            const struct python_lock_calls *calls, int from, unsigned initial,
                            int to);

/* Whether the code can get from `from` to a return, with nothing raised and nothing released. */
bool python_may_keep_lock(const struct python_bytecode *bytecode,
                          const struct python_lock_calls *calls, int from);

/* Flags, made in `arena`, for the instructions that can follow `from` if nothing more is raised. */
const bool *python_reachable(const struct python_bytecode *bytecode, int from, struct arena *arena);
