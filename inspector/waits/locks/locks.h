/* The locks of libraries and languages that have no runtime here, a file each. */
#pragma once

#include "inspector/waits/recognise.h"

/* locks.c gives their order. */
futex_recogniser recognise_cxx, recognise_atomic_wait, recognise_rust, recognise_parking_lot;
futex_recogniser recognise_abseil, recognise_glib, recognise_qt, recognise_tbb, recognise_openmp;
futex_recogniser recognise_handmade_lock;

/* For a futex call inside glibc, whose function was called from the module `caller`. */
bool recognise_llvm_barrier(struct thread *thread, const struct futex_wait *futex,
                            const struct module *caller);

/* For a word that is known to be a spinlock, which holds 0 or else 1 when it is free. */
bool wait_for_spinlock(struct thread *thread, const struct polled_word *word, bool is_free_at_one);
/* Makes the thread wait for the word as a mutex, if its code shows that it uses it as one. */
bool wait_if_used_as_mutex(struct thread *thread, uint64_t word, unsigned size, const char *noun);
/* For a mutex that records no owner, and whose word is at its start. Always true. */
bool wait_for_ownerless_mutex(struct thread *thread, uint64_t address, const char *noun,
                              const struct lock_protocol *protocol);

/* Like wait_for_object, for the guard of a C++ function-local static. */
struct resource *wait_for_static_guard(struct thread *thread, uint64_t address);

/* An rwlock that records no owner, as one of its waiters finds it. */
struct rwlock_state {
    struct lock_target target;
    const char *noun;
    bool written; /* a writer has it; `readers` is then ignored */
    uint64_t readers;
    bool behind_writer; /* what keeps this waiter out is a writer that waits for those readers */
};

/* Always true. */
bool wait_for_ownerless_rwlock(struct thread *thread, const struct rwlock_state *state);
