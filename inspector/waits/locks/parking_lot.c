/*
 * Rust's parking_lot. A waiter sleeps on a futex in a record of its own, which also has the key
 * that it is parked under: the lock's address.
 */
#include "inspector/waits/locks/locks.h"

/* A debug build has closures and thread-local accessors between the lock and the futex call. */
enum { PARKING_DEPTH = 14 };
enum { PARKED = 1 };
enum { MUTEX_LOCKED = 1, MUTEX_PARKED = 2 };
enum { RW_PARKED = 1, WRITER_PARKED = 2, UPGRADABLE = 4, WRITER = 8, ONE_READER = 16 };

static bool unlocks(uint64_t before, uint64_t after)
{
    return before & ~after & MUTEX_LOCKED;
}

static bool drops_hold(uint64_t before, uint64_t after)
{
    return (before & ~after & WRITER) || after / ONE_READER + 1 == before / ONE_READER;
}

static bool drops_upgradable_hold(uint64_t before, uint64_t after)
{
    return before & ~after & UPGRADABLE;
}

static const struct lock_protocol mutex = { .size = 1,
                                            .releases = unlocks,
                                            .when_held = { MUTEX_LOCKED } };
static const struct lock_protocol rwlock = { .size = 8,
                                             .releases = drops_hold,
                                             .when_held = { ONE_READER, WRITER } };
static const struct lock_protocol upgradable = { .size = 8,
                                                 .releases = drops_upgradable_hold,
                                                 .when_held = { ONE_READER | UPGRADABLE } };

static bool is_mutex_key(const struct thread *thread, uint64_t key)
{
    uint64_t state;

    return memory_read_sized(&thread->process->snapshot->memory, key, 1, &state) &&
           state == (MUTEX_LOCKED | MUTEX_PARKED);
}

/* The writer that waits for the readers is parked under the address plus one. */
static bool is_rwlock_key(const struct thread *thread, uint64_t key)
{
    uint64_t state = peek64(thread, key - key % 8);

    return key % 8 <= 1 && state <= UINT32_MAX && state & (key % 8 ? WRITER_PARKED : RW_PARKED);
}

/* A Condvar points at the mutex that its waiters have left. */
static bool is_condvar_key(const struct thread *thread, uint64_t key)
{
    return key % 8 == 0 && space_mapping_at(thread->process->space, peek64(thread, key));
}

/*
 * The compiler chooses the order of the record's fields, so the key is the one word near the futex
 * that the frames have too, and that points at such a lock with a parked thread. 0 if there is
 * none.
 */
static uint64_t find_key(struct thread *thread, const struct futex_wait *futex, int frame,
                         bool (*is_key)(const struct thread *, uint64_t))
{
    enum { RECORD_BYTES = 32 }; /* four words, beside the futex and a flag */
    struct address_list pointers = pointers_in_frames(thread, frame + 1);
    uint64_t middle = futex->address - futex->address % 8, found = 0;

    for (uint64_t at = middle - RECORD_BYTES; at <= middle + RECORD_BYTES; at += 8) {
        uint64_t key = peek64(thread, at);
        if (key == found || !is_key(thread, key) ||
            !(has_address(&pointers, key) || (key % 8 == 1 && has_address(&pointers, key - 1))))
            continue;
        if (found)
            return 0;
        found = key;
    }
    return found;
}

static bool wait_for_rwlock(struct thread *thread, uint64_t key)
{
    static const char noun[] = "parking_lot::RwLock";
    uint64_t address = key - key % 8, state = peek64(thread, address);

    /* With no writer, only the one upgradable reader keeps anybody out. */
    if (!(state & WRITER) && (state & UPGRADABLE)) {
        struct resource *resource = wait_for_object(thread, WAIT_RWLOCK, address, noun);
        if (resource) {
            resource->detail = "locked by an upgradable reader";
            resource_set_ownerless(resource, address, &upgradable);
        }
        return true;
    }
    return wait_for_ownerless_rwlock(
        thread, &(struct rwlock_state){ { &rwlock, address, address },
                                        noun,
                                        .written = (state & WRITER) && state < ONE_READER,
                                        .readers = state / ONE_READER,
                                        .behind_writer = key == address });
}

bool recognise_parking_lot(struct thread *thread, const struct futex_wait *futex)
{
    uint64_t key;
    int frame;

    if (futex->value != PARKED || !futex->private)
        return false;
    /* A Condvar's waiter that was notified is moved to its mutex's queue without waking. */
    frame = thread_find_frame(thread, PARKING_DEPTH,
                              "parking_lot::*RawMutex::lock_slow* parking_lot::*Condvar::wait*");
    if (frame != NO_FRAME && (key = find_key(thread, futex, frame, is_mutex_key)))
        return wait_for_ownerless_mutex(thread, key, "parking_lot::Mutex", &mutex);
    if (frame != NO_FRAME && (key = find_key(thread, futex, frame, is_condvar_key)))
        return wait_for_unheld(thread, WAIT_CONDVAR, key, "parking_lot::Condvar");
    frame = thread_find_frame(
        thread, PARKING_DEPTH,
        "parking_lot::*RawRwLock::*_slow* parking_lot::*RawRwLock::wait_for_readers");
    return frame != NO_FRAME && (key = find_key(thread, futex, frame, is_rwlock_key)) &&
           wait_for_rwlock(thread, key);
}
