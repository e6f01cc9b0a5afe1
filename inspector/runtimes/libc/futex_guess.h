/* What a futex wait may be, going only by its arguments and by how glibc makes its calls. */
#pragma once

#include "inspector/capture/snapshot.h"

enum futex_guess {
    GUESS_LOCK,      /* also any call that glibc would not make: it may be another library's lock */
    GUESS_CONDITION, /* a condition variable or a semaphore */
    GUESS_JOIN,      /* if the awaited value is a live thread's id; otherwise a lock */
};

/* `sp` is the waiter's stack pointer, and `threads` is how many its process has. */
enum futex_guess guess_futex_wait(const struct system_call *call, uint64_t sp, size_t threads);
