/* pthread_join, which sleeps on a word in the other thread's descriptor. */
#include "inspector/runtimes/libc/private.h"

bool wait_for_exit(struct thread *thread, uint64_t word, const struct thread *other)
{
    struct resource *resource = wait_for(thread, WAIT_JOIN, word);

    if (!resource)
        return true;
    resource->address = word;
    resource->name = resource_printf(resource, "thread %d", other->tid);
    resource->description = resource_printf(resource, "thread %d to exit", other->tid);
    /* One that is already on its way out will wake its joiner in a moment. */
    if (thread_is_alive(other))
        resource_add_holder(resource, proven_holder(other, "it is the thread being joined"));
    return true;
}

static bool descriptor_holds(const struct thread *thread, uint64_t address)
{
    enum { DESCRIPTOR_BYTES = 0x700 }; /* no glibc has had a smaller one, on either CPU */
    uint64_t pointer = thread->snapshot->registers.thread_pointer;

    if (thread->process->arch->descriptor_below_pointer)
        pointer -= DESCRIPTOR_BYTES;
    return thread->snapshot->registers.thread_pointer && address - pointer < DESCRIPTOR_BYTES;
}

bool recognise_glibc_join(struct thread *thread, const struct futex_wait *futex)
{
    enum { LAST_JOIN_STATE = 3 };
    struct process *process = thread->process;

    /* The kernel wakes a joiner with a shared futex call. */
    if (futex->private || !futex->value)
        return false;
    const struct thread *other =
        thread_of_descriptor(process, futex->address - glibc_descriptor_tid(process));
    if (other && (uint32_t)other->snapshot->inner_tid == futex->value)
        return wait_for_exit(thread, futex->address, other);

    /* After glibc 2.42 the word is a state, and no longer the thread's id. */
    other = map_get(&process->by_inner_tid, futex->value);
    if (other && descriptor_holds(other, futex->address))
        return wait_for_exit(thread, futex->address, other);
    for (size_t i = 0; futex->value <= LAST_JOIN_STATE && i < process->threads.count; i++)
        if (descriptor_holds(process->threads.items[i], futex->address))
            return wait_for_exit(thread, futex->address, process->threads.items[i]);
    return thread_has_frame(thread, DEPTH_THREE_HELPERS, "*pthread_*join* thrd_join") &&
           wait_simply(thread, WAIT_JOIN, "a thread to exit");
}
