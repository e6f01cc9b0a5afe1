// Opposite orders on a hand-made spinlock of one byte, which only reads while it waits.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: left spinlock right
// wait: right spinlock left
// cycle: left right
// lock: left lock_b
// lock: right lock_a
// frame: left take_both

#include "../case.h"

#include <sched.h>
#include <stdatomic.h>

typedef atomic_bool lock_t;

static inline void acquire(lock_t *flag) {
    while (atomic_exchange_explicit(flag, 1, memory_order_acquire))
        while (atomic_load_explicit(flag, memory_order_relaxed)) sched_yield();
}

static inline void release(lock_t *flag) { atomic_store_explicit(flag, 0, memory_order_release); }

#include "two_locks.h"
