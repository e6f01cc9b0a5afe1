/* Rust's std::sync, which has been bare futex words since 1.62. */
#include "inspector/waits/locks/frame_code.h"
#include "inspector/waits/locks/locks.h"

enum { HOLDS_MASK = (1 << 30) - 1, WRITE_LOCKED = HOLDS_MASK, WRITER_NOTIFY = 4 };
enum { READERS_WAITING = 1 << 30, WRITERS_WAITING_BIT = 31 };

/* The step must be exact: adding a reader to WRITE_LOCKED also lowers the masked count, to 0. */
static bool drops_hold(uint64_t before, uint64_t after)
{
    uint32_t holds = before & HOLDS_MASK;

    return holds && (uint32_t)(before - after) == (holds == WRITE_LOCKED ? holds : 1);
}

static const struct lock_protocol rwlock = { .size = 4,
                                             .releases = drops_hold,
                                             .when_held = { 1, WRITE_LOCKED } };

/*
 * {state, writer_notify}: readers sleep on the first word, and writers on the second. Readers do
 * not keep another reader out, but a writer that waits for them does.
 */
static bool wait_for_rwlock(struct thread *thread, uint64_t address, bool reads)
{
    uint32_t holds = peek32(thread, address) & HOLDS_MASK;

    return wait_for_ownerless_rwlock(thread,
                                     &(struct rwlock_state){ { &rwlock, address, address },
                                                             "RwLock",
                                                             .written = holds == WRITE_LOCKED,
                                                             .readers = holds,
                                                             .behind_writer = reads });
}

static bool loads_first(struct thread *thread, size_t frame, uint64_t address)
{
    struct load_list loads = loads_after_waking(thread, frame);

    list_each(load, &loads)
        if (load->address == address || !load->on_own_stack)
            return load->address == address;
    return false;
}

/*
 * Without symbols, an RwLock is known by three things: a state that says that such a thread waits,
 * a function that works with the mask of that state, and that it reads the state when it wakes.
 */
static bool recognise_nameless_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    /* futex_wait is inlined into the lock's function in some releases, and not in others. */
    enum { INNERMOST = 1, OUTERMOST = 2 };
    uint32_t before = peek32(thread, futex->address - WRITER_NOTIFY);
    bool reads = (futex->value & READERS_WAITING) && (futex->value & HOLDS_MASK);
    bool writes = before >> WRITERS_WAITING_BIT && (before & HOLDS_MASK);

    if (futex->command != FUTEX_WAIT_BITSET || !futex->private || futex->timed ||
        !(reads || writes))
        return false;
    for (size_t i = INNERMOST; i <= OUTERMOST; i++) {
        uint64_t address = futex->address - (reads ? 0 : WRITER_NOTIFY);
        if (!thread_function(thread, i) && frame_uses_constant(thread, i, HOLDS_MASK) &&
            loads_first(thread, i, address))
            return wait_for_rwlock(thread, address, reads);
    }
    return false;
}

/* Rust has renumbered the states in std's sys/sync/once/futex.rs twice. */
static bool completes(uint64_t before, uint64_t after)
{
    static const struct {
        uint32_t running_with_waiters, complete;
    } numberings[] = {
        { 3, 4 },     /* QUEUED is a state of its own */
        { 2 | 4, 3 }, /* QUEUED is the bit 4, beside RUNNING */
        { 1 | 4, 0 }, /* the same, but COMPLETE is 0, which is quicker to test for */
    };

    for (size_t i = 0; i < COUNT_OF(numberings); i++)
        if (before == numberings[i].running_with_waiters && after == numberings[i].complete)
            return true;
    return false;
}

/* Once, which is behind OnceLock and LazyLock too. In 1.63 it still parked its waiters. */
static bool wait_for_initialiser(struct thread *thread, uint64_t address)
{
    static const struct lock_protocol once = { .size = 4, .releases = completes };
    struct resource *resource = wait_for_object(thread, WAIT_ONCE, address, "Once");

    if (resource)
        resource_set_ownerless(resource, address, &once)->waiter_keeps = true;
    return true;
}

bool recognise_rust(struct thread *thread, const struct futex_wait *futex)
{
    if (thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*RwLock*::read_contended"))
        return wait_for_rwlock(thread, futex->address, true);
    if (thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*RwLock*::write_contended"))
        return wait_for_rwlock(thread, futex->address - WRITER_NOTIFY, false);
    if (thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*once::futex::Once*::call"))
        return wait_for_initialiser(thread, futex->address);
    if (thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*Mutex*::lock_contended"))
        return wait_for_ownerless_mutex(thread, futex->address, "Mutex", &zero_when_free);
    if (thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*Condvar*::wait*"))
        return wait_for_unheld(thread, WAIT_CONDVAR, futex->address, "Condvar");
    return recognise_nameless_rwlock(thread, futex);
}
