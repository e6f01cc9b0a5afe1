/* Rust's std::sync, which has been bare futex words since 1.62. */
#include "inspector/waits/families.h"

enum { HOLDS_MASK = (1 << 30) - 1, WRITE_LOCKED = HOLDS_MASK, WRITER_NOTIFY = 4 };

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
    bool queued = reads && holds != WRITE_LOCKED;
    struct resource *resource = wait_for_object(thread, WAIT_RWLOCK, address + queued, "RwLock");

    if (!resource)
        return true;
    resource->address = address;
    if (!holds)
        return true;
    resource->detail =
        holds == WRITE_LOCKED
            ? "locked for writing"
            : resource_printf(resource, "locked by %u reader%s%s", holds, holds == 1 ? "" : "s",
                              queued ? ", with a writer queued" : "");
    if (queued) {
        resource->prepare = blame_queued_writer;
        return true;
    }
    resource->analysis.needs_all = true;
    resource_set_ownerless(resource, address, &rwlock)->holds = holds == WRITE_LOCKED ? 1 : holds;
    return true;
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
    if (!thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*Mutex*::lock_contended"))
        return thread_has_frame(thread, DEPTH_TWO_HELPERS, "*std::sys*Condvar*::wait*") &&
               wait_for_unheld(thread, WAIT_CONDVAR, futex->address, "Condvar");

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "Mutex");
    if (resource)
        resource_set_ownerless(resource, futex->address, &zero_when_free);
    return true;
}
