/* QMutex, which is also inside QRecursiveMutex, and QSemaphore. Both are futexes. */
#include "inspector/waits/locks/locks.h"

enum { LOCKED = 1 };

static const struct lock_protocol mutex = {
    .size = 8,
    .releases = releases_to_zero,
    .release_calls = "Q*Mutex::unlock*",
    .acquire_calls = "Q*Mutex::lock* Q*Mutex::tryLock* QBasicMutex::fastTryLock*",
    .when_held = { LOCKED },
};

/*
 * A recursive QMutex of Qt 5 is {flag, owner, depth, plain QMutex}, and the program never has the
 * address of the last. The owner is a pthread_t, which on x86_64 is the thread pointer.
 */
static void find_recursive_owner(struct resource *resource)
{
    struct {
        uint8_t is_recursive;
        uint64_t owner;
        uint32_t depth;
    } head;

    if (resource->analysis.holders.count ||
        !memory_read(&resource->process->memory, resource->address - sizeof head, &head,
                     sizeof head) ||
        head.is_recursive != 1 || !head.owner)
        return;
    list_each(thread, &resource->process->threads) {
        if ((*thread)->snapshot->registers.thread_pointer != head.owner ||
            (*thread)->wait.resource == resource)
            continue;
        resource->analysis.candidates.count = 0;
        resource->analysis.holder_note = NULL;
        resource_add_holder(
            resource, inferred_holder(*thread, "the recursive mutex records it as its owner"));
    }
}

bool recognise_qt(struct thread *thread, const struct futex_wait *futex)
{
    enum { LOCKED_WITH_WAITERS = 3 };

    if (thread_has_frame(thread, DEPTH_THREE_HELPERS, "QSemaphore::*cquire*"))
        return wait_for_unheld(thread, WAIT_SEMAPHORE, futex->address & ~UINT64_C(7), "QSemaphore");
    if (futex->value != LOCKED_WITH_WAITERS ||
        !thread_has_frame(thread, DEPTH_THREE_HELPERS,
                          "QBasicMutex::lockInternal* QMutex::lock QMutex::tryLock"))
        return false;
    wait_for_ownerless_mutex(thread, futex->address, "QMutex", &mutex);
    thread->wait.resource->conclude = find_recursive_owner;
    return true;
}
