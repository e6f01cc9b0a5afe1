/* A pthread_t is the address of libc's descriptor of the thread, which holds its id. */
#include "inspector/runtimes/libc/private.h"

unsigned glibc_descriptor_tid(const struct process *process)
{
    return libc_state(process)->descriptor_tid ?: process->arch->glibc_descriptor_tid;
}

struct thread *thread_of_descriptor(struct process *process, uint64_t descriptor)
{
    enum { LARGEST_DESCRIPTOR = 4096 };
    bool is_musl = process_libc_kind(process) == LIBC_MUSL;
    unsigned offset = is_musl ? process->arch->musl_descriptor_tid : glibc_descriptor_tid(process);
    uint32_t tid;

    if (descriptor % 8 || !memory_read_u32(&process->memory, descriptor + offset, &tid))
        return NULL;
    struct thread *thread = map_get(&process->by_inner_tid, tid);
    if (!thread || !thread_is_alive(thread))
        return NULL;

    /* Any memory can hold a thread's id, so see that the descriptor is where that thread's lies. */
    const struct registers *registers = &thread->snapshot->registers;
    uint64_t self, most = process->arch->descriptor_below_pointer ? LARGEST_DESCRIPTOR : 0;
    if (registers->thread_pointer)
        return registers->thread_pointer - descriptor <= most ? thread : NULL;
    if (!process->arch->descriptor_below_pointer)
        return memory_read_u64(&process->memory, descriptor, &self) && self == descriptor ? thread
                                                                                          : NULL;
    const struct mapping *mapping = space_mapping_at(process->space, descriptor);
    return thread->tid == process->snapshot->pid ||
                   mapping == space_mapping_at(process->space,
                                               registers->value[process->arch->stack_pointer])
               ? thread
               : NULL;
}

void resource_set_owner_descriptor(struct resource *resource, uint64_t field)
{
    struct process *process = resource->process;
    uint32_t tid;

    resource_witness(resource, field, 8);
    uint64_t descriptor = resource->analysis.witness.value;
    const struct thread *owner = thread_of_descriptor(process, descriptor);
    if (owner) {
        resource_add_holder(resource, proven_holder(owner, "the lock records its pthread_t"));
        return;
    }
    /* An exit or a fork clears the id in glibc's descriptor, and a join makes it -1. */
    if (!descriptor || process_libc_kind(process) == LIBC_MUSL ||
        !memory_read_u32(&process->memory, descriptor + glibc_descriptor_tid(process), &tid) ||
        (int32_t)tid > 0)
        return;
    resource->analysis.lost_in_fork =
        process->snapshot->forked_without_exec && process->threads.count == 1;
    resource_add_holder(
        resource, (struct holder){ .evidence = "the lock records the pthread_t of a thread that "
                                               "this process no longer has" });
}
