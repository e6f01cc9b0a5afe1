/*
 * oneTBB's mutex and rw_mutex. A waiter sleeps on a semaphore in a node on its own stack, and the
 * node has the lock's address.
 */
#include "inspector/waits/locks/frame_code.h"
#include "inspector/waits/locks/locks.h"

/* How far before the semaphore these two fields of the node are. */
enum { NODE_ADDRESS = 24, NODE_CONTEXT = 16 };
enum { READER_CONTEXT = 1 };
enum { WRITER = 1, ONE_READER = 4 };

static bool drops_hold(uint64_t before, uint64_t after)
{
    return (before & ~after & WRITER) || (before >= ONE_READER && before - after == ONE_READER);
}

static const struct lock_protocol mutex = { .size = 1,
                                            .releases = releases_to_zero,
                                            .when_held = { 1 } };
static const struct lock_protocol rw_mutex = { .size = 8,
                                               .releases = drops_hold,
                                               .when_held = { ONE_READER, WRITER } };

/* The size of the word tells the two locks apart. It is 0 if the waiter does not read it. */
static unsigned word_size(struct thread *thread, size_t caller, uint64_t address)
{
    struct load_list loads = loads_after_waking(thread, caller);

    list_each(load, &loads)
        if (load->address == address)
            return load->size;
    return 0;
}

bool recognise_tbb(struct thread *thread, const struct futex_wait *futex)
{
    int frame = thread_find_frame(thread, WAIT_DEPTH, "tbb::detail::r1::wait_on_address*");

    if (frame == NO_FRAME)
        return false;

    uint64_t address = peek64(thread, futex->address - NODE_ADDRESS);
    unsigned size = word_size(thread, frame + 1, address);
    if (size == mutex.size)
        return wait_for_ownerless_mutex(thread, address, "tbb::mutex", &mutex);
    if (size != rw_mutex.size)
        return false;

    uint64_t state = peek64(thread, address);
    bool reads = peek64(thread, futex->address - NODE_CONTEXT) == READER_CONTEXT;
    /* One that upgrades has the writer's bit while it waits for the other readers. */
    bool upgrading = (state & WRITER) && state >= ONE_READER;
    if (upgrading)
        return wait_for_unheld(thread, WAIT_RWLOCK, address, "tbb::rw_mutex");
    return wait_for_ownerless_rwlock(thread,
                                     &(struct rwlock_state){ { &rw_mutex, address, address },
                                                             "tbb::rw_mutex",
                                                             .written = state & WRITER,
                                                             .readers = state / ONE_READER,
                                                             .behind_writer = reads });
}
