#include "inspector/waits/recognise.h"

bool try_families(futex_recogniser *const *families, struct thread *thread,
                  const struct futex_wait *futex)
{
    while (*families && !(*families)(thread, futex))
        families++;
    return *families;
}

struct ownerless_lock *resource_set_ownerless(struct resource *resource, uint64_t word,
                                              const struct lock_protocol *protocol)
{
    struct ownerless_lock *lock =
        arena_new(&resource->process->scene->arena, struct ownerless_lock);
    const struct mapping *mapping = space_mapping_at(resource->process->space, word);

    *lock = (struct ownerless_lock){ .target = { protocol, resource->address, word },
                                     .holds = 1,
                                     .shared = mapping && mapping->shared };
    resource->ownerless = lock;
    resource->analysis.unknown_party = lock->shared;
    if (!resource->analysis.witness.size)
        resource_witness(resource, word, protocol->size);
    return lock;
}

void blame_queued_writer(struct resource *resource)
{
    struct scene *scene = resource->process->scene;

    list_each(other, &scene->resources)
        if ((*other)->process == resource->process && (*other)->ownerless &&
            (*other)->address == resource->address)
            resource_add_holder(resource, proven_holder((*other)->waiters.items[0],
                                                        "it is the writer that is next in line"));
}

const struct known_lock *find_known_lock(const struct thread *thread, size_t depth,
                                         const struct known_lock *table)
{
    const struct known_lock *innermost = NULL;

    for (; table->frames; table++) {
        int frame = thread_find_frame(thread, depth, table->frames);
        if (frame != NO_FRAME) {
            innermost = table;
            depth = frame;
        }
    }
    return innermost;
}

struct address_list pointers_in_frames(struct thread *thread, size_t depth)
{
    enum { MOST_WORDS = 256 };
    struct process *process = thread->process;
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    struct address_list words = { 0 }, addresses = { 0 };
    struct arena *arena = &process->scene->arena;
    uint64_t word;

    for (size_t i = 0; i < frames->count && i <= depth; i++) {
        const struct registers *registers = &frames->items[i].registers;
        uint64_t at = registers->value[process->arch->stack_pointer];
        for (unsigned number = 0; number < REGISTER_COUNT; number++)
            if (register_known(registers, number))
                list_add(arena, &words, registers->value[number]);
        for (; i < depth && at < frames->items[i].cfa && words.count < MOST_WORDS; at += 8)
            if (memory_read_u64(&view.memory, at, &word))
                list_add(arena, &words, word);
    }
    list_each(item, &words)
        if (space_mapping_at(process->space, *item))
            list_add(arena, &addresses, *item);
    return addresses;
}

struct address_list addresses_in_frames(struct thread *thread, size_t depth)
{
    struct address_list pointers = pointers_in_frames(thread, depth), aligned = { 0 };

    list_each(item, &pointers)
        if (*item % 8 == 0)
            list_add(&thread->process->scene->arena, &aligned, *item);
    return aligned;
}

bool has_address(const struct address_list *list, uint64_t address)
{
    list_each(item, list)
        if (*item == address)
            return true;
    return false;
}
