/*
 * Locks that no library vouches for. A word counts as one only if the waiter's own code will take
 * it with an atomic write, and release it again later.
 */
#include "inspector/waits/families.h"

/* The pool of idle workers that each sleep on a word of their own should cost one walk, not many.
 */
static bool is_lock(struct thread *thread, const struct lock_target *target)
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
    bool confirmed = uses_word_as_lock(thread, target, &scene->handmade_lock_budget);
    if (confirmed)
        map_put(&scene->arena, &scene->lock_words, word_key, thread);
    /* One that was read in place may have failed for want of a register. */
    else if ((thread->snapshot->registers.known & wanted) == wanted)
        map_put(&scene->arena, &scene->no_lock_stacks, key, thread);
    return confirmed;
}

/* Many such locks keep their owner's id in the word. */
static void confirm_by_word(struct resource *resource)
{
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

    if (!kernel_knows && (!futex->value || !is_lock(thread, &target)))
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

bool recognise_spinlock(struct thread *thread, const struct polled_word *word)
{
    static const struct lock_protocol free_at_one = {
        .size = 4, .releases = releases_to_one, SPIN_CALLS, .when_free = 1
    };
    static const struct lock_protocol free_at_zero[] = {
        [1] = { .size = 1, .releases = releases_to_zero },
        [2] = { .size = 2, .releases = releases_to_zero },
        [4] = { .size = 4, .releases = releases_to_zero, SPIN_CALLS },
        [8] = { .size = 8, .releases = releases_to_zero },
    };
    const struct process *process = thread->process;
    bool is_pthread = thread_has_frame(thread, 2, "pthread_spin_lock");

    if (word->size >= COUNT_OF(free_at_zero) || !free_at_zero[word->size].size)
        return false;
    struct lock_target target = { &free_at_zero[word->size], word->address, word->address };
    if (is_pthread && process->runtimes.libc != LIBC_MUSL && process->arch->spinlock_free)
        target.protocol = &free_at_one;
    if (!is_pthread && !word->atomic)
        return false;
    /* In a static, stripped program glibc's has no name either. */
    if (!is_pthread && !is_lock(thread, &target)) {
        target.protocol = &free_at_one;
        if (word->size != free_at_one.size || !is_lock(thread, &target))
            return false;
    }

    struct resource *resource = wait_for_object(thread, WAIT_SPINLOCK, word->address, "spinlock");
    if (resource)
        resource_set_ownerless(resource, word->address, target.protocol);
    return true;
}
