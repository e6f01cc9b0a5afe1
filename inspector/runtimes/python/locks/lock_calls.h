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

/* With the values that the frame's variables have now. */
struct lock_uses frame_lock_uses(struct python *python, const struct python_frame *frame);

struct lock_effect {
    uint64_t lock; /* 0 if it has none that we see */
    bool releases;
};

/* What that method of the object, such as __enter__, leaves acquired or released. */
struct lock_effect method_lock_effect(struct python *python, uint64_t object, const char *method);
