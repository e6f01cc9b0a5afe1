/*
 * Locks that no library vouches for. A word counts as one only if the waiter's own code will take
 * it with an atomic write, and release it again later.
 */
#include "inspector/waits/families.h"
#include "inspector/waits/locks/locks.h"

/* Answers are remembered, so that a pool whose workers each have their own word costs one walk. */
static bool is_lock(struct thread *thread, const struct lock_target *target,
                    const struct polled_word *polled)
{
    struct scene *scene = thread->process->scene;
    uint64_t key = hash_word(thread->stack->hash, (uintptr_t)target->protocol);
    uint64_t word_key =
        hash_word((uintptr_t)thread->process + target->word, (uintptr_t)target->protocol);
    uint32_t wanted = thread->process->arch->callee_saved;

    if (map_get(&scene->lock_words, word_key))
        return true;
    if (map_get(&scene->no_lock_stacks, key))
        return false;
    bool confirmed = uses_word_as_lock(thread, target, polled, &scene->handmade_lock_budget);
    if (confirmed)
        map_put(&scene->arena, &scene->lock_words, word_key, thread);
    /* A thread that was not stopped lacks registers, so its failure says nothing of others. */
    else if ((thread->snapshot->registers.known & wanted) == wanted)
        map_put(&scene->arena, &scene->no_lock_stacks, key, thread);
    return confirmed;
}

/* Many such locks keep their owner's id in the word. */
static void confirm_by_word(struct resource *resource)
{
    /* In a PID namespace ids are small, and a state or a count could equal one by chance. */
    enum { SMALLEST_BELIEVABLE_ID = 256 };
    uint32_t id = peek32(resource->waiters.items[0], resource->address) & FUTEX_TID_MASK;
    const struct thread *owner = map_get(&resource->process->by_inner_tid, id);

    if (!owner || id < SMALLEST_BELIEVABLE_ID || resource->analysis.holders.count)
        return;
    resource->analysis.candidates.count = 0;
    resource->analysis.holder_note = NULL;
    resource_add_holder(resource, inferred_holder(owner, "the lock word is its thread id"));
    resource_witness(resource, resource->address, 4);
}

bool recognise_handmade_lock(struct thread *thread, const struct futex_wait *futex)
{
    struct lock_target target = { &zero_when_free, futex->address, futex->address };
    bool kernel_knows = futex->command == FUTEX_LOCK_PI;

    if (!kernel_knows && (!futex->value || !is_lock(thread, &target, NULL)))
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "futex lock");
    if (resource && kernel_knows) {
        resource_set_owner(resource, peek32(thread, futex->address) & FUTEX_TID_MASK,
                           futex->address);
    } else if (resource) {
        resource_set_ownerless(resource, futex->address, &zero_when_free);
        resource->conclude = confirm_by_word;
    }
    return true;
}

static bool releases_to_one(uint64_t before, uint64_t after)
{
    return before != 1 && after == 1;
}

#define SPIN_CALLS .release_calls = "pthread_spin_unlock", .acquire_calls = "pthread_spin_*lock"

static const struct lock_protocol free_at_one = {
    .size = 4, .releases = releases_to_one, SPIN_CALLS, .when_free = 1
};

/* Null if no spinlock has a word of that size. */
static const struct lock_protocol *free_at_zero(unsigned size)
{
    static const struct lock_protocol by_size[] = {
        [1] = { .size = 1, .releases = releases_to_zero },
        [2] = { .size = 2, .releases = releases_to_zero },
        [4] = { .size = 4, .releases = releases_to_zero, SPIN_CALLS },
        [8] = { .size = 8, .releases = releases_to_zero },
    };

    return size < COUNT_OF(by_size) && by_size[size].size ? &by_size[size] : NULL;
}

bool wait_if_used_as_mutex(struct thread *thread, uint64_t word, unsigned size, const char *noun)
{
    struct lock_target target = { free_at_zero(size), word, word };
    uint64_t value;

    return target.protocol &&
           memory_read_sized(&thread->process->snapshot->memory, word, size, &value) && value &&
           is_lock(thread, &target, NULL) &&
           wait_for_ownerless_mutex(thread, word, noun, target.protocol);
}

bool wait_for_spinlock(struct thread *thread, const struct polled_word *word, bool is_free_at_one)
{
    const struct lock_protocol *protocol = free_at_zero(word->size);

    if (!protocol)
        return false;
    struct resource *resource = wait_for_object(thread, WAIT_SPINLOCK, word->address, "spinlock");
    if (resource)
        resource_set_ownerless(resource, word->address, is_free_at_one ? &free_at_one : protocol);
    return true;
}

bool recognise_spinlock(struct thread *thread, const struct polled_word *word)
{
    struct lock_target target = { free_at_zero(word->size), word->address, word->address };

    if (!target.protocol || !word->atomic)
        return false;
    if (is_lock(thread, &target, word))
        return wait_for_spinlock(thread, word, false);
    /* glibc's on x86_64 is free at 1, and has no name in a static, stripped program. */
    target.protocol = &free_at_one;
    return word->size == free_at_one.size && is_lock(thread, &target, word) &&
           wait_for_spinlock(thread, word, true);
}
