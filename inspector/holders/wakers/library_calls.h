/* The library functions that the pending-wake walk does not enter, and what it does instead. */
#pragma once

#include "inspector/holders/code/explorer.h"

enum library_call {
    LIBRARY_NONE, /* an ordinary function, which is entered */
    LIBRARY_UNKNOWN,
    LIBRARY_ENTERED, /* it is in libc, but its result is needed */
    LIBRARY_SUCCEEDS,
    LIBRARY_LOCKS,
    LIBRARY_SIGNALS, /* its first argument */
    LIBRARY_WAITS,   /* for its first argument */
    LIBRARY_JOINS,
    LIBRARY_POSTS,
    LIBRARY_TAKES, /* one from a semaphore */
    LIBRARY_ARRIVES,
    LIBRARY_WRITES,
    LIBRARY_POLLS,
    LIBRARY_SYSTEM_CALL,
    LIBRARY_ONCE,
    LIBRARY_ALLOCATES,
    LIBRARY_ALLOCATES_ZEROS,
    LIBRARY_COPIES,
    LIBRARY_FILLS,
};

enum library_call classify_library_call(struct process *process, const struct callee *callee);
/* Whether the address is in libc, a sanitizer or an interpreter, which are never walked. */
bool is_runtime_code(struct process *process, uint64_t address);

/* Does to the path's memory what a call that allocates, copies or fills does. Gives its result. */
struct value run_memory_call(struct explorer *explorer, struct path *path, enum library_call call);
/* Adds `change` to the semaphore in the first argument. False if it would go below zero. */
bool change_semaphore(struct explorer *explorer, struct path *path, int change);
