/* musl's pthread objects. Its default mutex and its rwlock record no owner. */
#include "inspector/runtimes/libc/private.h"

enum { MUTEX_WORD = 4, TYPE_MASK = 15, BUSY = 16, ID_MASK = 0x3fffffff };
enum { STDIO_WAITERS = 0x40000000, WRITE_LOCKED = 0x7fffffff };
static const uint32_t has_waiters = 0x80000000;

static bool drops_hold(uint64_t before, uint64_t after)
{
    return (after & WRITE_LOCKED) < (before & WRITE_LOCKED);
}

static const struct lock_protocol plain_mutex = { .size = 4,
                                                  .releases = releases_to_zero,
                                                  .release_calls = "*pthread_mutex_unlock",
                                                  .acquire_calls =
                                                      "*pthread_mutex_*lock *pthread_cond_*wait" };
static const struct lock_protocol rwlock = { .size = 4,
                                             .releases = drops_hold,
                                             .release_calls = "*pthread_rwlock_unlock",
                                             .acquire_calls = "*pthread_rwlock_*lock" };

/* {type, lock, waiters} */
static bool recognise_mutex(struct thread *thread, const struct futex_wait *futex)
{
    uint64_t address = futex->address - MUTEX_WORD;
    uint32_t type = peek32(thread, address), word = peek32(thread, futex->address);

    if (!(futex->value & has_waiters) || address % 8 || type > 0xff ||
        !peek32(thread, futex->address + 4) ||
        (!(type & TYPE_MASK) && futex->value != (has_waiters | BUSY)))
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, address, "mutex");
    if (resource && (type & TYPE_MASK))
        resource_set_owner(resource, word & ID_MASK, futex->address);
    else if (resource)
        resource_set_ownerless(resource, futex->address, &plain_mutex);
    return true;
}

/* The descriptor starts with a pointer to itself. */
static bool recognise_join(struct thread *thread, const struct futex_wait *futex)
{
    enum { JOIN_WORD_AFTER_TID = 8 };
    uint64_t tid_field = futex->address - JOIN_WORD_AFTER_TID;
    uint64_t descriptor = tid_field - thread->process->arch->musl_descriptor_tid;
    const struct thread *other = map_get(&thread->process->by_inner_tid, peek32(thread, tid_field));

    return other && peek64(thread, descriptor) == descriptor &&
           wait_for_exit(thread, futex->address, other);
}

static bool recognise_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    uint32_t holds = peek32(thread, futex->address) & WRITE_LOCKED;
    struct resource *resource = wait_for_object(thread, WAIT_RWLOCK, futex->address, "rwlock");

    if (resource && holds) {
        resource->analysis.needs_all = true;
        resource_set_ownerless(resource, futex->address, &rwlock)->holds =
            holds == WRITE_LOCKED ? 1 : holds;
    }
    return true;
}

/* {holds, waiters, shared}, in a static program that has no names. Each thread has few holds. */
static bool is_nameless_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    uint32_t holds = futex->value & WRITE_LOCKED, waiters = peek32(thread, futex->address + 4);
    size_t threads = thread->process->threads.count;
    struct lock_target target = { &zero_when_free, futex->address, futex->address };

    return process_libc_kind(thread->process) == LIBC_STATIC && !thread_function(thread, 0) &&
           (futex->value & has_waiters) && holds && (holds == WRITE_LOCKED || holds <= threads) &&
           waiters && waiters <= threads && !peek32(thread, futex->address + 8) &&
           uses_word_as_lock(thread, &target, NULL, &thread->process->scene->handmade_lock_budget);
}

static bool recognise_stdio(struct thread *thread, const struct futex_wait *futex)
{
    if ((futex->value & ~ID_MASK) != STDIO_WAITERS ||
        process_libc_kind(thread->process) != LIBC_MUSL ||
        !map_get(&thread->process->by_inner_tid, futex->value & ID_MASK))
        return false;

    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, futex->address, "lock");
    if (resource) {
        resource_entitle(resource, "a stdio lock");
        resource_set_owner(resource, peek32(thread, futex->address) & ID_MASK, futex->address);
    }
    return true;
}

bool recognise_musl(struct thread *thread, const struct futex_wait *futex)
{
    /* glibc has the same public names, so a static program must show one that only musl has. */
    bool is_musl =
        process_libc_kind(thread->process) == LIBC_MUSL ||
        thread_has_frame(thread, WAIT_DEPTH, "__timedwait* __wait __cp_end __syscall_cp*");

    if (futex->command != FUTEX_WAIT)
        return false;
    if (is_musl && thread_has_frame(thread, WAIT_DEPTH, "*pthread_rwlock_*"))
        return recognise_rwlock(thread, futex);
    if (is_musl && thread_has_frame(thread, WAIT_DEPTH, "sem_*wait"))
        return wait_for_unheld(thread, WAIT_SEMAPHORE, futex->address, "semaphore");
    if (recognise_join(thread, futex) || recognise_mutex(thread, futex) ||
        recognise_stdio(thread, futex))
        return true;
    if (!is_musl)
        return is_nameless_rwlock(thread, futex) && recognise_rwlock(thread, futex);
    /* These two sleep on a word on a waiter's stack, which names nothing. */
    if (thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait"))
        return wait_simply(thread, WAIT_CONDVAR, "a condition variable");
    if (thread_has_frame(thread, WAIT_DEPTH, "pthread_barrier_wait"))
        return wait_simply(thread, WAIT_BARRIER, "a barrier");
    return futex->value == 3 && thread_has_frame(thread, DEPTH_ONE_HELPER, "*pthread_once*") &&
           wait_for_once(thread, futex->address);
}
