/*
 * Qt 5's QReadWriteLock. Once contended, its one word points at a private record. Each
 * QWaitCondition in that points at a pthread mutex that is followed by a condition variable.
 */
#include "inspector/runtimes/libc/private.h"
#include "inspector/waits/locks/locks.h"

struct record {
    uint64_t mutex, writers_condition, readers_condition;
    uint32_t readers, writers;
};

enum { SMALLEST_MUTEX = 40, LARGEST_MUTEX = 48 }; /* on x86_64, and on aarch64 */
enum {
    /* Qt's own frames keep pointers to the record too, and a page from the sp covers them. */
    OWN_FRAMES_BYTES = 4096,
    /* A locker's constructor and relock, and the user's function, have the lock's address. */
    CALLER_FRAMES = 4,
};

static const struct lock_protocol protocol = {
    .size = 8,
    .releases = releases_to_zero,
    .release_calls = "Q*ReadWriteLock::unlock*",
    .acquire_calls = "Q*ReadWriteLock::lockFor* Q*ReadWriteLock::*ryLockFor*",
};

bool recognise_qt_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    int frame = thread_find_frame(thread, WAIT_DEPTH + 1, "Q*ReadWriteLock::*ockFor*");

    if (frame == NO_FRAME || !thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait*"))
        return false;

    bool reads = thread_has_frame(thread, frame + 1, "Q*ReadWriteLock::*ockForRead*");
    uint64_t condvar = glibc_condvar_address(thread, futex->address);
    uint64_t sp = thread->snapshot->registers.value[thread->process->arch->stack_pointer];
    struct address_list addresses = addresses_in_frames(thread, frame + CALLER_FRAMES);

    list_each(address, &addresses) {
        struct record record;
        if (!memory_read(&thread->process->snapshot->memory, peek64(thread, *address), &record,
                         sizeof record))
            continue;
        uint64_t mutex_bytes =
            condvar - (reads ? record.readers_condition : record.writers_condition);
        if ((mutex_bytes == SMALLEST_MUTEX || mutex_bytes == LARGEST_MUTEX) &&
            *address - sp > OWN_FRAMES_BYTES)
            return wait_for_ownerless_rwlock(
                thread, &(struct rwlock_state){ { &protocol, *address, *address },
                                                "QReadWriteLock",
                                                .written = record.writers,
                                                .readers = record.readers,
                                                .behind_writer = reads });
    }
    return false;
}
