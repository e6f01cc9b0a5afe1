/*
 * The kernel refuses a priority-inheritance mutex if the wait would close a cycle, or if the owner
 * is gone. glibc then parks the thread for good, and the mutex's address is only in its frames.
 */
#include "inspector/model/thread_view.h"
#include "inspector/runtimes/libc/glibc_mutex.h"

/* glibc 2.28 and its like park in pause(). */
static bool is_paused(const struct thread *thread)
{
    return thread->snapshot->call.kind == CALL_PAUSE &&
           thread_has_frame(thread, DEPTH_ONE_HELPER, "__pthread_mutex_lock_full");
}

/* Newer releases wait on a word in their own frame, where none of the program's objects can be. */
static bool waits_in_libc_frame(struct thread *thread, const struct futex_wait *futex)
{
    size_t depth = thread_libc_depth(thread);
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);

    return depth && depth <= view.frames.count && futex->address < view.frames.items[depth - 1].cfa;
}

static bool is_parked(struct thread *thread, const struct futex_wait *futex)
{
    uint64_t sp = thread->snapshot->registers.value[thread->process->arch->stack_pointer];

    if (!futex_may_be_parking(futex->address, futex->value, sp) ||
        thread_has_frame(thread, DEPTH_ONE_HELPER, "*pthread_barrier_wait"))
        return false;
    if (process_libc_kind(thread->process) != LIBC_STATIC)
        return waits_in_libc_frame(thread, futex);
    /* A semaphore would count its one waiter. */
    return peek32(thread, futex->address + 4) != 1 &&
           !thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait* *sem_*wait*");
}

/* Whether the kernel has cause to refuse this mutex to any thread but its owner. */
static bool has_hopeless_owner(const struct thread *thread, const struct mutex *mutex)
{
    struct thread *owner = map_get(&thread->process->by_inner_tid, mutex->owner);
    struct futex_wait futex;

    /* The kernel marks the word before it looks at the owner. */
    if (!(mutex->lock & FUTEX_WAITERS))
        return false;
    if (!owner)
        return !(mutex->kind & KIND_SHARED);
    if (!futex_wait_from_call(&owner->snapshot->call, &futex))
        return is_paused(owner);
    /* Threads that close a cycle at the same moment can all be refused. */
    return futex.command == FUTEX_LOCK_PI || is_parked(owner, &futex);
}

static bool recognise_refused_mutex(struct thread *thread)
{
    uint64_t others = 0, own = 0;
    struct mutex mutex;
    struct address_list addresses = addresses_in_frames(thread, DEPTH_TWO_HELPERS);

    list_each(address, &addresses) {
        if (!read_mutex(thread, *address, &mutex) || !(mutex.kind & KIND_INHERIT) || !mutex.users ||
            !mutex.owner || (mutex.lock & FUTEX_TID_MASK) != mutex.owner)
            continue;
        uint64_t *found = mutex.owner == (uint32_t)thread->snapshot->inner_tid ? &own
                          : has_hopeless_owner(thread, &mutex)                 ? &others
                                                                               : NULL;
        if (found)
            *found = *found && *found != *address ? UINT64_MAX : *address;
    }
    uint64_t address = others ? others : own;
    if (!read_mutex(thread, address, &mutex) || (!others && (mutex.lock & FUTEX_WAITERS)))
        return false;
    wait_for_mutex(thread, address, &mutex);
    list_each(holder, &thread->wait.resource->analysis.holders) {
        holder->confidence = CONFIDENCE_INFERRED;
        holder->evidence = "the kernel refused the lock, and this is the one such mutex in the "
                           "waiter's frames";
    }
    return true;
}

static bool wait_for_unknown_mutex(struct thread *thread)
{
    return wait_simply(thread, WAIT_MUTEX, "a priority-inheritance mutex that the kernel refused");
}

bool recognise_paused_waiter(struct thread *thread)
{
    return is_paused(thread) && (recognise_refused_mutex(thread) || wait_for_unknown_mutex(thread));
}

bool recognise_parked_waiter(struct thread *thread, const struct futex_wait *futex)
{
    /* In a static program, only the mutex itself confirms the wait. */
    return is_parked(thread, futex) &&
           (recognise_refused_mutex(thread) ||
            (process_libc_kind(thread->process) != LIBC_STATIC &&
             futex->command == FUTEX_WAIT_BITSET && wait_for_unknown_mutex(thread)));
}
