/* QMutex, which is also inside QRecursiveMutex, and QSemaphore. Both are futexes in Qt 5 and 6. */
#include "inspector/waits/locks/locks.h"

enum { LOCKED = 1 };

static const struct lock_protocol mutex = {
    .size = 8,
    .releases = releases_to_zero,
    .release_calls = "Q*Mutex::unlock*",
    .acquire_calls = "Q*Mutex::lock* Q*Mutex::tryLock* QBasicMutex::fastTryLock*",
    .when_held = { LOCKED },
};

bool recognise_qt(struct thread *thread, const struct futex_wait *futex)
{
    enum { LOCKED_WITH_WAITERS = 3 };

    if (thread_has_frame(thread, DEPTH_THREE_HELPERS, "QSemaphore::*cquire*"))
        return wait_for_unheld(thread, WAIT_SEMAPHORE, futex->address & ~UINT64_C(7), "QSemaphore");
    return futex->value == LOCKED_WITH_WAITERS &&
           thread_has_frame(thread, DEPTH_THREE_HELPERS,
                            "QBasicMutex::lockInternal* QMutex::lock QMutex::tryLock") &&
           wait_for_ownerless_mutex(thread, futex->address, "QMutex", &mutex);
}
