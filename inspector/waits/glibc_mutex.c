/* pthread_mutex_t of every kind. Its layout is fixed by the static initialisers. */
#include "inspector/waits/families.h"

struct mutex {
    uint32_t lock, count, owner, users, kind, spins;
    uint64_t list[2];
};

enum { OWNER_FIELD = offsetof(struct mutex, owner) };
enum {
    KIND_TYPE = 3, /* plain, recursive, error-checking or adaptive */
    TYPE_RECURSIVE = 1,
    TYPE_ERROR_CHECKING = 2,
    KIND_ROBUST = 0x10,
    KIND_INHERIT = 0x20,
    KIND_PROTECT = 0x40,
    KIND_ALL = 0x3f3, /* with the flags for sharing and elision */
    CONTENDED = 2,
    BELOW_CEILING = 0x7ffff,
    MOST_THREAD_IDS = 4 * 1024 * 1024,
};

static const char *const locking_frames =
    "*pthread_mutex_*lock* *pthread_mutex_cond_lock* __lll_lock_wait mtx_*lock";

static bool read_mutex(const struct thread *thread, uint64_t address, struct mutex *ret)
{
    return address % 8 == 0 &&
           memory_read(&thread->process->snapshot->memory, address, ret, sizeof *ret) &&
           !(ret->kind & ~KIND_ALL);
}

/* For when no frame has a name: glibc's ownerless locks wait with the very same arguments. */
static bool looks_held(const struct mutex *mutex)
{
    bool counts = (mutex->kind & KIND_TYPE) == TYPE_RECURSIVE;

    return mutex->owner && mutex->owner <= MOST_THREAD_IDS && mutex->users &&
           mutex->users <= MOST_THREAD_IDS && (mutex->count > 0) == counts && !mutex->list[0] &&
           !mutex->list[1];
}

static const char *noun_for(const struct mutex *mutex)
{
    if (mutex->kind & KIND_ROBUST)
        return "robust mutex";
    if (mutex->kind & KIND_INHERIT)
        return "priority-inheritance mutex";
    return (mutex->kind & KIND_TYPE) == TYPE_RECURSIVE ? "recursive mutex" : "mutex";
}

static bool unlocks(uint64_t before, uint64_t after)
{
    return after < before;
}

/* POSIX forbids it, but glibc lets any thread unlock a plain mutex, and programs rely on that. */
static void check_for_use_as_semaphore(struct resource *resource)
{
    static const struct lock_protocol protocol = { .size = 4,
                                                   .releases = unlocks,
                                                   .release_calls = "*pthread_mutex_unlock",
                                                   .acquire_calls =
                                                       "*pthread_mutex_*lock *pthread_cond_*wait" };
    const struct report_holder *owner = resource->shown.holders.items;
    const struct thread *holder = scene_thread(resource->process->scene, owner->pid, owner->tid);
    uint64_t address = resource->shown.address;

    if (owner->alive && (!holder || holder->wait.resource != resource))
        return;
    const struct thread *poster =
        find_releaser(resource, &(struct lock_target){ &protocol, address, address });
    if (!poster)
        return;
    resource->shown.holders.count = 0;
    resource->shown.holder_note = resource_printf(
        resource, "it serves as a semaphore: thread %d, not its owner, will unlock it",
        poster->tid);
    resource->open = true;
}

static void describe(struct resource *resource, const struct mutex *mutex)
{
    struct thread *thread = resource->waiters.items[0];
    uint64_t address = resource->shown.address;
    unsigned type = mutex->kind & KIND_TYPE;

    if (mutex->kind & (KIND_ROBUST | KIND_INHERIT))
        resource_set_owner(resource, mutex->lock & FUTEX_TID_MASK, address);
    else
        resource_set_owner(resource, mutex->owner, address + OWNER_FIELD);
    if (type == TYPE_RECURSIVE && mutex->count > 1)
        resource->shown.detail = resource_printf(resource, "locked %u times", mutex->count);
    resource->plain_mutex = type != TYPE_RECURSIVE && type != TYPE_ERROR_CHECKING &&
                            !(mutex->kind & (KIND_ROBUST | KIND_INHERIT));
    if (resource->plain_mutex && resource->shown.holders.count)
        resource->conclude = check_for_use_as_semaphore;

    struct module *module = space_module_at(thread->process->space, address);
    bool in_libc =
        thread->process->runtimes.libc != LIBC_STATIC && module_is_libc(thread->process, module);
    const struct known_lock *known = in_libc ? find_glibc_lock(thread) : NULL;
    if (known) {
        resource_entitle(resource, known->title);
        resource->hint = known->hint;
    }
}

static bool wait_for_mutex(struct thread *thread, uint64_t address, const struct mutex *mutex)
{
    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, address, noun_for(mutex));

    if (resource)
        describe(resource, mutex);
    return true;
}

/* Whether the mutex's owner is in the kernel's own wait for another of its kind. */
static bool owner_waits_in_kernel(const struct thread *thread, const struct mutex *mutex)
{
    const struct thread *owner =
        map_get(&thread->process->by_inner_tid, mutex->lock & FUTEX_TID_MASK);
    struct futex_wait futex;

    return owner && futex_wait_from_call(&owner->snapshot->call, &futex) &&
           futex.command == FUTEX_LOCK_PI;
}

/*
 * When the kernel refuses to close a cycle of priority-inheritance mutexes, glibc parks the thread
 * for good. The mutex's address is then only in the nearby frames.
 */
static bool recognise_refused_waiter(struct thread *thread)
{
    enum { LIBC_FRAMES = 3 };
    uint64_t in_cycle = 0, own = 0;
    struct mutex mutex;
    struct address_list addresses = addresses_in_frames(thread, LIBC_FRAMES);
    list_each(address, &addresses) {
        if (!read_mutex(thread, *address, &mutex) || !(mutex.kind & KIND_INHERIT) || !mutex.users ||
            (mutex.lock & FUTEX_TID_MASK) != mutex.owner)
            continue;
        uint64_t *found = mutex.owner == (uint32_t)thread->snapshot->inner_tid ? &own
                          : owner_waits_in_kernel(thread, &mutex)              ? &in_cycle
                                                                               : NULL;
        if (found)
            *found = *found && *found != *address ? UINT64_MAX : *address;
    }
    uint64_t address = in_cycle ? in_cycle : own;
    if (!read_mutex(thread, address, &mutex) || (!in_cycle && (mutex.lock & FUTEX_WAITERS)))
        return false;
    wait_for_mutex(thread, address, &mutex);
    list_each(holder, &thread->wait.resource->shown.holders) {
        holder->confidence = CONFIDENCE_INFERRED;
        holder->evidence = "the kernel refused the lock as a deadlock, and this is the one such "
                           "mutex in the waiter's frames";
    }
    return true;
}

/* Older releases, 2.28 among them, park it in pause(). */
bool recognise_paused_waiter(struct thread *thread)
{
    return thread_has_frame(thread, 2, "__pthread_mutex_lock_full") &&
           recognise_refused_waiter(thread);
}

/* Newer ones use a word in their own frame, where a semaphore would count its one waiter. */
static bool is_parked(const struct thread *thread, const struct futex_wait *futex)
{
    enum { FRAME_BYTES = 256 };
    uint64_t sp = thread->snapshot->registers.value[thread->process->arch->stack_pointer];

    return !futex->value && futex->address - sp <= FRAME_BYTES &&
           peek32(thread, futex->address + 4) != 1 &&
           !thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait* *sem_*wait*");
}

bool recognise_glibc_mutex(struct thread *thread, const struct futex_wait *futex)
{
    struct mutex mutex;

    if (is_parked(thread, futex) && recognise_refused_waiter(thread))
        return true;
    if (!read_mutex(thread, futex->address, &mutex))
        return false;
    if (futex->command == FUTEX_LOCK_PI ||
        ((mutex.kind & KIND_ROBUST) && (futex->value & FUTEX_WAITERS) && !futex->private))
        return wait_for_mutex(thread, futex->address, &mutex);

    uint32_t value = mutex.kind & KIND_PROTECT ? futex->value & BELOW_CEILING : futex->value;
    if (value != CONTENDED || thread_has_frame(thread, 1, "__lll_lock_wait_private") ||
        (futex->command != FUTEX_WAIT && !futex->timed))
        return false;
    return (thread_has_frame(thread, 3, locking_frames) || looks_held(&mutex)) &&
           wait_for_mutex(thread, futex->address, &mutex);
}
