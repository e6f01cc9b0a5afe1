/* Waits for a pthread_mutex_t of any kind. */
#include "inspector/runtimes/libc/glibc_mutex.h"

enum { OWNER_FIELD = offsetof(struct mutex, owner) };
enum {
    CONTENDED = 2,
    BELOW_CEILING = 0x7ffff,
    MOST_THREAD_IDS = 4 * 1024 * 1024,
};

static const char *const locking_frames =
    "*pthread_mutex_*lock* *pthread_mutex_cond_lock* __lll_lock_wait mtx_*lock";

bool read_mutex(const struct thread *thread, uint64_t address, struct mutex *ret)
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

/* A thread that gave no registers has no code to search, so it may be the one to unlock. */
static void doubt_if_unread(struct resource *resource)
{
    struct resource_analysis *analysis = &resource->analysis;

    list_each(thread, &resource->process->threads) {
        if ((*thread)->snapshot->registers.known || !thread_is_alive(*thread))
            continue;
        analysis->holder_note = resource_printf(
            resource, "thread %d could not be read, and may unlock it", (*thread)->tid);
        analysis->holders.items[0].confidence = CONFIDENCE_INFERRED;
        if (analysis->holders.items[0].alive) {
            analysis->candidates = analysis->holders;
            analysis->holders = (struct holder_list){ 0 };
            analysis->holder_doubted = analysis->unknown_party = true;
        }
        return;
    }
}

/* POSIX forbids it, but glibc lets any thread unlock a plain mutex, and programs rely on that. */
static void check_for_use_as_semaphore(struct resource *resource)
{
    static const struct lock_protocol protocol = { .size = 4,
                                                   .releases = unlocks,
                                                   .release_calls = "*pthread_mutex_unlock",
                                                   .acquire_calls =
                                                       "*pthread_mutex_*lock *pthread_cond_*wait" };
    const struct holder *owner = resource->analysis.holders.items;
    const struct thread *holder = scene_thread(resource->process->scene, owner->pid, owner->tid);
    uint64_t address = resource->address;

    if (owner->alive && (!holder || holder->wait.resource != resource))
        return;
    const struct thread *poster =
        find_releaser(resource, &(struct lock_target){ &protocol, address, address },
                      &resource->process->scene->releaser_budget);
    if (!poster) {
        doubt_if_unread(resource);
        return;
    }
    resource->analysis.holders.count = 0;
    resource->analysis.holder_note = resource_printf(
        resource, "it serves as a semaphore: thread %d, not its owner, will unlock it",
        poster->tid);
    resource->analysis.unknown_party = true;
}

static void describe(struct resource *resource, const struct mutex *mutex)
{
    struct thread *thread = resource->waiters.items[0];
    uint64_t address = resource->address;
    unsigned type = mutex->kind & KIND_TYPE;

    if (mutex->kind & (KIND_ROBUST | KIND_INHERIT))
        resource_set_owner(resource, mutex->lock & FUTEX_TID_MASK, address);
    else
        resource_set_owner(resource, mutex->owner, address + OWNER_FIELD);
    if (type == TYPE_RECURSIVE && mutex->count > 1)
        resource->detail = resource_printf(resource, "locked %u times", mutex->count);
    resource->plain_mutex = type != TYPE_RECURSIVE && type != TYPE_ERROR_CHECKING &&
                            !(mutex->kind & (KIND_ROBUST | KIND_INHERIT));
    if (resource->plain_mutex && resource->analysis.holders.count)
        resource->conclude = check_for_use_as_semaphore;

    struct module *module = space_module_at(thread->process->space, address);
    bool in_libc = process_libc_kind(thread->process) != LIBC_STATIC &&
                   module_is_libc(thread->process, module);
    const struct known_lock *known = in_libc ? find_glibc_lock(thread) : NULL;
    if (known) {
        resource_entitle(resource, known->title);
        resource->hint = known->hint;
    }
}

bool wait_for_mutex(struct thread *thread, uint64_t address, const struct mutex *mutex)
{
    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, address, noun_for(mutex));

    if (resource)
        describe(resource, mutex);
    return true;
}

bool recognise_glibc_mutex(struct thread *thread, const struct futex_wait *futex)
{
    struct mutex mutex;

    if (!read_mutex(thread, futex->address, &mutex))
        return false;
    if (futex->command == FUTEX_LOCK_PI ||
        ((mutex.kind & KIND_ROBUST) && (futex->value & FUTEX_WAITERS) && !futex->private))
        return wait_for_mutex(thread, futex->address, &mutex);

    uint32_t value = mutex.kind & KIND_PROTECT ? futex->value & BELOW_CEILING : futex->value;
    if (value != CONTENDED || thread_has_frame(thread, DEPTH_DIRECT, "__lll_lock_wait_private") ||
        (futex->command != FUTEX_WAIT && !futex->timed))
        return false;
    return (thread_has_frame(thread, DEPTH_TWO_HELPERS, locking_frames) || looks_held(&mutex)) &&
           wait_for_mutex(thread, futex->address, &mutex);
}
