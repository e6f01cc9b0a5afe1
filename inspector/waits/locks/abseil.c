/*
 * absl::Mutex. A waiter sleeps on a futex in a record of its own. The mutex is one word: flags in
 * its low byte, above them the last record in a ring of waiters.
 */
#include "inspector/waits/locks/locks.h"

enum { READ_LOCKED = 0x01, HAS_WAITERS = 0x04, WRITE_LOCKED = 0x08, FLAGS = 0xff };
enum {
    /* The futex call is inside Waiter, PerThreadSem, Block and up to three LockSlow functions. */
    ABSEIL_DEPTH = 8,
    /* Those frames keep only scalars, so a page from the stack pointer covers them all. */
    OWN_FRAMES_BYTES = 4096,
    LONGEST_RING = 1 << 16, /* only a bound, for a ring that is corrupt */
};

static bool unlocks(uint64_t before, uint64_t after)
{
    return (before & (READ_LOCKED | WRITE_LOCKED)) && !(after & (READ_LOCKED | WRITE_LOCKED));
}

static const struct lock_protocol protocol = {
    .size = 8,
    .releases = unlocks,
    .release_calls = "absl::*Mutex::*Unlock* absl::*Mutex::unlock*",
    .acquire_calls = "absl::*Mutex::*Lock* absl::*Mutex::lock* absl::*Mutex::Await*"
};

static bool is_queued_on(const struct thread *thread, uint64_t mutex, uint64_t record)
{
    uint64_t word = peek64(thread, mutex), last = word & ~(uint64_t)FLAGS, at = last;

    /* Each record starts with a pointer to the next. */
    for (int i = 0; (word & HAS_WAITERS) && at && !(at & FLAGS) && i < LONGEST_RING; i++) {
        if (at == record)
            return true;
        if ((at = peek64(thread, at)) == last)
            break;
    }
    return false;
}

static uint64_t find_mutex(struct thread *thread, const struct futex_wait *futex)
{
    struct address_list addresses = addresses_in_frames(thread, ABSEIL_DEPTH);
    uint64_t sp = thread->snapshot->registers.value[thread->process->arch->stack_pointer];
    uint64_t on_stack = 0;

    /*
     * Abseil's frames keep copies of the word, which pass for the mutex. An address near the stack
     * pointer is therefore taken only if there is no other: the mutex may be a local variable.
     */
    list_each(address, &addresses) {
        if (!is_queued_on(thread, *address, futex->address & ~(uint64_t)FLAGS))
            continue;
        if (*address - sp > OWN_FRAMES_BYTES)
            return *address;
        on_stack = *address;
    }
    return on_stack;
}

bool recognise_abseil(struct thread *thread, const struct futex_wait *futex)
{
    if (!thread_has_frame(thread, ABSEIL_DEPTH, "absl::*Mutex::Block* absl::*Mutex::LockSlow*"))
        return thread_has_frame(thread, ABSEIL_DEPTH, "absl::*CondVar::Wait*") &&
               wait_simply(thread, WAIT_CONDVAR, "an absl::CondVar");

    uint64_t address = find_mutex(thread, futex), word = peek64(thread, address);
    if (!address)
        return false;
    if (!(word & (READ_LOCKED | WRITE_LOCKED)) ||
        thread_has_frame(thread, ABSEIL_DEPTH,
                         "absl::*Mutex::Await* absl::*Mutex::*LockWhen* absl::*Notification::*"))
        return wait_for_unheld(thread, WAIT_CONDVAR, address, "condition of absl::Mutex");

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, address, "absl::Mutex");
    if (resource) {
        resource->analysis.needs_all = true;
        resource_set_ownerless(resource, address, &protocol)->holds = word & WRITE_LOCKED ? 1 : 0;
    }
    return true;
}
