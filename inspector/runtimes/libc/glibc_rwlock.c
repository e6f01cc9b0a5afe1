/* pthread_rwlock_t. It records its writer, and counts its readers. */
#include "inspector/runtimes/libc/private.h"

/* Since glibc 2.25. */
struct rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer, shared;
};

/* Before that. Readers and writers each sleep on their own count of wake-ups. */
struct old_rwlock {
    uint32_t guard, readers, reader_wakeups, writer_wakeups, queued_readers, queued_writers, writer;
};

enum { WRITER_FIELD = offsetof(struct rwlock, writer) };
_Static_assert(WRITER_FIELD == offsetof(struct old_rwlock, writer), "the writer has not moved");

enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READERS_WAITING = 4, READER_SHIFT = 3 };
enum { FUTEX_USED = 2 };
enum {
    PHASE_FUTEX = offsetof(struct rwlock, phase_futex),
    WRITERS_FUTEX = offsetof(struct rwlock, writers_futex),
};

static bool drops_reader(uint64_t before, uint64_t after)
{
    return after >> READER_SHIFT < before >> READER_SHIFT;
}

static const struct lock_protocol read_lock = { .size = 4,
                                                .releases = drops_reader,
                                                .release_calls = "*pthread_rwlock_unlock",
                                                .acquire_calls = "*pthread_rwlock_*lock" };

static bool drops_old_reader(uint64_t before, uint64_t after)
{
    return after < before;
}

static const struct lock_protocol old_read_lock = { .size = 4,
                                                    .releases = drops_old_reader,
                                                    .release_calls = "*pthread_rwlock_unlock",
                                                    .acquire_calls = "*pthread_rwlock_*lock" };

/* Where in the rwlock this wait would be, or -1 if none waits with such a value. */
static int futex_offset(const struct futex_wait *futex)
{
    if (futex->address % 8)
        return futex->value == (1 | FUTEX_USED) ? WRITERS_FUTEX : -1;
    if ((futex->value & ~1U) == FUTEX_USED)
        return PHASE_FUTEX;
    return (futex->value & 7) == (READERS_WAITING | WRITE_LOCKED) ? 0 : -1;
}

/* What either layout says of a lock, as one of its waiters sees it. */
struct rwlock_state {
    uint64_t address;
    bool write_locked;
    bool queued; /* behind a writer that is itself still waiting for the readers to leave */
    uint32_t writer, readers;
    uint64_t readers_word;
    const struct lock_protocol *protocol; /* of that word */
};

static bool wait_for_rwlock(struct thread *thread, const struct rwlock_state *state)
{
    struct resource *resource =
        wait_for_object(thread, WAIT_RWLOCK, state->address + state->queued, "rwlock");

    if (!resource)
        return true;
    resource->address = state->address;
    if (state->write_locked) {
        resource->detail = "locked for writing";
        resource_set_owner(resource, state->writer, state->address + WRITER_FIELD);
        return true;
    }
    resource->detail = resource_printf(resource, "locked by %u reader%s%s", state->readers,
                                       state->readers == 1 ? "" : "s",
                                       state->queued ? ", with a writer queued" : "");
    if (state->queued) {
        resource->prepare = blame_queued_writer;
    } else if (state->readers) {
        resource->analysis.needs_all = true;
        resource_set_ownerless(resource, state->readers_word, state->protocol)->holds =
            state->readers;
    }
    return true;
}

/* The exported functions make the call themselves. The lock is aligned to 8 bytes. */
static bool recognise_old_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    bool reads = futex->address % 8 == 0;
    uint64_t address = futex->address - (reads ? offsetof(struct old_rwlock, reader_wakeups)
                                               : offsetof(struct old_rwlock, writer_wakeups));
    struct old_rwlock rwlock;

    if (!thread_has_frame(thread, DEPTH_DIRECT, "*pthread_rwlock_*") ||
        !memory_read(&thread->process->memory, address, &rwlock, sizeof rwlock) ||
        !(reads ? rwlock.queued_readers : rwlock.queued_writers))
        return false;
    return wait_for_rwlock(
        thread,
        &(struct rwlock_state){ .address = address,
                                .write_locked = rwlock.writer,
                                .queued = reads && !rwlock.writer,
                                .writer = rwlock.writer,
                                .readers = rwlock.readers,
                                .readers_word = address + offsetof(struct old_rwlock, readers),
                                .protocol = &old_read_lock });
}

bool recognise_glibc_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    int offset = futex_offset(futex);
    uint64_t address = futex->address - offset;
    struct rwlock rwlock;

    if (glibc_is_before_2_25(thread->process))
        return recognise_old_rwlock(thread, futex);
    if (offset < 0 || !memory_read(&thread->process->memory, address, &rwlock, sizeof rwlock) ||
        rwlock.padding[0] || rwlock.padding[1] || rwlock.shared != !futex->private)
        return false;
    bool consistent = (rwlock.readers & WRITE_LOCKED) && rwlock.writers_futex <= 3 &&
                      rwlock.writers_futex & 1 && rwlock.phase_futex <= 3 &&
                      (rwlock.phase_futex & 1) == (rwlock.readers & WRITE_PHASE);
    if (!thread_has_frame(thread, DEPTH_THREE_HELPERS, "*pthread_rwlock_*") &&
        (!consistent ||
         thread_has_frame(thread, DEPTH_THREE_HELPERS,
                          "__lll_lock_wait_private *pthread_cond_* *pthread_barrier_*")))
        return false;

    bool write_locked = rwlock.readers & WRITE_PHASE;
    return wait_for_rwlock(thread,
                           &(struct rwlock_state){ .address = address,
                                                   .write_locked = write_locked,
                                                   .queued = !write_locked && offset != PHASE_FUTEX,
                                                   .writer = rwlock.writer,
                                                   .readers = rwlock.readers >> READER_SHIFT,
                                                   .readers_word = address,
                                                   .protocol = &read_lock });
}
