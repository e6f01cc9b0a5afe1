/* What glibc's locks record of their owner, whether or not anyone waits for them. */
#include "inspector/runtimes/libc/glibc_mutex.h"

enum { RWLOCK_WRITER_FIELD = 24 };

enum ownership libc_ownership(const struct thread *thread, uint64_t lock, enum wait_kind kind)
{
    const struct process *process = thread->process;
    struct mutex mutex;
    uint32_t owner = 0;

    if (process_libc_kind(process) == LIBC_MUSL)
        return OWNERSHIP_UNRECORDED;
    if (kind == WAIT_RWLOCK) {
        owner = peek32(thread, lock + RWLOCK_WRITER_FIELD);
    } else if (kind == WAIT_MUTEX && read_mutex(thread, lock, &mutex)) {
        if (!mutex.lock)
            return OWNERSHIP_OTHER;
        owner =
            mutex.kind & (KIND_ROBUST | KIND_INHERIT) ? mutex.lock & FUTEX_TID_MASK : mutex.owner;
    }
    if (!owner)
        return OWNERSHIP_UNRECORDED;
    return owner == (uint32_t)thread->snapshot->inner_tid ? OWNERSHIP_OWNS : OWNERSHIP_OTHER;
}
