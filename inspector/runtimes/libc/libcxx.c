/* libc++'s shared_mutex and static guards. Both wait on a condition variable of glibc's. */
#include "inspector/runtimes/libc/private.h"
#include "inspector/waits/locks/frame_code.h"
#include "inspector/waits/locks/locks.h"

enum { CONDVAR_BYTES = 48 };
static const uint32_t writer_entered = 0x80000000;

static bool drops_hold(uint64_t before, uint64_t after)
{
    return (before == writer_entered && !after) || before - after == 1;
}

static const struct lock_protocol shared_mutex = {
    .size = 4,
    .releases = drops_hold,
    .release_calls = "std::*::*shared_*mutex*::unlock*",
    .acquire_calls = "std::*::*shared_*mutex*::lock* std::*::*shared_*mutex*::try_lock*",
};

/*
 * It is {mutex, gate 1, gate 2, state}. A writer passes the first gate, which shuts it for everyone
 * else, and waits for the readers at the second. The state is what a waiter reads when it wakes.
 */
static bool wait_for_shared_mutex(struct thread *thread, uint64_t condvar, size_t frame)
{
    enum { SMALLEST_MUTEX = 40, LARGEST_MUTEX = 48 }; /* on x86_64, and on aarch64 */
    struct load_list loads = loads_after_waking(thread, frame);
    struct address_list pointers = pointers_in_frames(thread, frame + 1);

    list_each(load, &loads) {
        uint64_t gates_left = (load->address - condvar) / CONDVAR_BYTES;
        if ((load->address - condvar) % CONDVAR_BYTES || gates_left < 1 || gates_left > 2)
            continue;
        uint64_t gate = load->address - (uint64_t)2 * CONDVAR_BYTES;
        uint64_t address =
            gate - (has_address(&pointers, gate - SMALLEST_MUTEX) ? SMALLEST_MUTEX : LARGEST_MUTEX);
        uint32_t state = peek32(thread, load->address);
        return wait_for_ownerless_rwlock(
            thread, &(struct rwlock_state){ { &shared_mutex, address, load->address },
                                            "std::shared_mutex",
                                            .written = state == writer_entered,
                                            .readers = state & ~writer_entered,
                                            .behind_writer = gate == condvar });
    }
    return false;
}

/* All guards share one condition variable. A guard has flags in byte 1, and a thread id at 4. */
static bool wait_for_guard(struct thread *thread, size_t frame)
{
    enum { FLAGS = 1, OWNER = 4, PENDING_WITH_WAITER = 0x600 };
    struct load_list loads = loads_after_waking(thread, frame);
    struct load flags = first_shared_load(&loads);
    uint64_t address = flags.address - FLAGS;

    if (flags.size != 1 || address % 8 || peek32(thread, address) != PENDING_WITH_WAITER)
        return false;

    struct resource *resource = wait_for_static_guard(thread, address);
    if (resource)
        resource_set_owner(resource, peek32(thread, address + OWNER), address + OWNER);
    return true;
}

bool recognise_libcxx(struct thread *thread, const struct futex_wait *futex)
{
    if (!thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_wait*"))
        return false;

    int frame = thread_find_frame(thread, WAIT_DEPTH + 1, "__cxa_guard_acquire");
    if (frame != NO_FRAME)
        return wait_for_guard(thread, frame);
    frame = thread_find_frame(thread, WAIT_DEPTH + 1, "std::*::*shared_*mutex*::lock*");
    return frame != NO_FRAME &&
           wait_for_shared_mutex(thread, glibc_condvar_address(thread, futex->address), frame);
}
