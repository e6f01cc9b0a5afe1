#include "inspector/runtimes/libc/futex_guess.h"

#include <linux/futex.h>

/*
 * glibc's rwlock sleeps in the same call as its condition variables, which from 2.41 wait on a
 * sequence number. The rwlock waits on a few flags; or, where writers are preferred, on its count
 * of readers with "write-locked" and "readers wait" below it (nptl/pthread_rwlock_common.c).
 */
static bool may_be_rwlock(uint32_t value, size_t threads)
{
    enum { FLAGS = 3, READER_SHIFT = 3, READERS_HELD_BACK = 6 };

    return (value && value <= FLAGS) ||
           (value % (1 << READER_SHIFT) == READERS_HELD_BACK && value >> READER_SHIFT <= threads);
}

enum futex_guess guess_futex_wait(const struct system_call *call, uint64_t sp, size_t threads)
{
    /* Conditions, semaphores, rwlocks and joins share this operation (nptl/futex-internal.c). */
    enum { ABSTIMED_WAIT = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME };
    struct futex_wait futex;

    if (!futex_wait_from_call(call, &futex) ||
        ((int)call->args[1] & ~FUTEX_PRIVATE_FLAG) != ABSTIMED_WAIT ||
        futex_may_be_parking(futex.address, futex.value, sp) || may_be_rwlock(futex.value, threads))
        return GUESS_LOCK;
    /* A join waits on the thread's id, and not privately, since it is the kernel that wakes it. */
    return futex.value && !futex.private ? GUESS_JOIN : GUESS_CONDITION;
}
