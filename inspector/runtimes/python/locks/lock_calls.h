/* Which lock a call acquires or releases, be it the lock's own method or a wrapper's. */
#pragma once

#include "inspector/runtimes/python/bytecode/flow.h"

/* All that one function does with one lock. */
struct lock_use {
    uint64_t lock;
    struct python_lock_calls calls;
    bool acquires, releases;
};
struct lock_uses LIST_OF(struct lock_use);

/* The lock, of one kind, whose own method the callee is; or 0. */
typedef uint64_t lock_finder(struct python *python, struct python_callee callee);
/* For the locks of threads and processes. */
lock_finder thread_lock_of;

/* With the values that the frame's variables have now. */
struct lock_uses frame_lock_uses(struct python *python, const struct python_frame *frame,
                                 lock_finder *lock_of);

struct lock_effect {
    uint64_t lock; /* 0 if it has none that we see */
    bool releases, may_fail;
};

/* What that method of the object, such as __enter__, leaves acquired or released. */
struct lock_effect method_lock_effect(struct python *python, uint64_t object, const char *method);
/* The lock that a timer's callback would release without acquiring it, or 0. */
uint64_t lock_released_by(struct python *python, uint64_t callback, lock_finder *lock_of);
