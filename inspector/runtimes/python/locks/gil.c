/* CPython's global interpreter lock. */
#include "inspector/runtimes/python/locks/private.h"

/* The start of struct _gil_runtime_state, which is the same from 3.7 on. The condition follows. */
struct gil {
    uint64_t interval; /* microseconds */
    uint64_t last_holder;
    int32_t locked, padding;
    uint64_t switch_count;
};

/* Each version has the pthread_t elsewhere in PyThreadState. From 3.11 the id follows it. */
static void find_holder(struct resource *resource, uint64_t thread_state)
{
    enum { STATE_BYTES = 256 };
    const struct thread *waiter = resource->waiters.items[0];

    for (uint64_t at = thread_state; at < thread_state + STATE_BYTES; at += 8) {
        const struct thread *holder = thread_of_descriptor(resource->process, peek64(waiter, at));
        if (!holder)
            continue;
        bool confirmed = peek64(waiter, at + 8) == (uint64_t)holder->snapshot->inner_tid;
        resource_add_holder(resource, (confirmed ? proven_holder : inferred_holder)(
                                          holder, "the GIL records its thread state"));
        return;
    }
    resource->analysis.holder_note = "the thread state that the GIL records names no live thread";
}

static bool recognise_gil(struct thread *thread, uint64_t condition)
{
    enum { LONGEST_INTERVAL = 60 * 1000 * 1000 };
    uint64_t address = condition - sizeof(struct gil);
    struct gil gil;

    if (!memory_read(&thread->process->snapshot->memory, address, &gil, sizeof gil) ||
        gil.locked != 1 || !gil.interval || gil.interval > LONGEST_INTERVAL ||
        !space_mapping_at(thread->process->space, gil.last_holder))
        return false;

    /* Its waiters wake every few milliseconds, but only to ask for it again. */
    thread->wait.timed = false;
    thread->wait.polling = true;
    struct resource *resource = wait_for_object(thread, WAIT_GIL, address, "GIL");
    if (!resource)
        return true;
    resource_entitle(resource, "Python's GIL");
    resource->hint = "native code must release the GIL (Py_BEGIN_ALLOW_THREADS) before it waits "
                     "for anything that another Python thread may hold";
    resource->analysis.may_change = true;
    resource_witness(resource, address + offsetof(struct gil, switch_count), 8);
    find_holder(resource, gil.last_holder);
    return true;
}

bool recognise_woken_gil_waiter(struct thread *thread)
{
    if (!is_called_by_python(thread) ||
        !thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait*"))
        return false;

    struct address_list addresses = addresses_in_frames(thread, thread_libc_depth(thread));
    list_each(address, &addresses)
        if (recognise_gil(thread, *address))
            return true;
    return false;
}

bool recognise_gil_waiter(struct thread *thread, const struct futex_wait *futex)
{
    return futex->timed && is_called_by_python(thread) &&
           thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait*") &&
           recognise_gil(thread, glibc_condvar_address(thread, futex->address));
}
