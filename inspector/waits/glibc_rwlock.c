/* pthread_rwlock_t, as it has been since glibc 2.25. It records its writer, and counts its readers.
 */
#include "inspector/waits/families.h"

struct rwlock {
    uint32_t readers, writers, phase_futex, writers_futex, padding[2], writer, shared;
};

enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READERS_WAITING = 4, READER_SHIFT = 3 };
enum { FUTEX_USED = 2 };
enum {
    PHASE_FUTEX = offsetof(struct rwlock, phase_futex),
    WRITERS_FUTEX = offsetof(struct rwlock, writers_futex),
};

static bool drops_reader(uint64_t before, uint64_t after)
{
    return after >> READER_SHIFT < before >> READER_SHIFT;
}

static const struct lock_protocol read_lock = { .size = 4,
                                                .releases = drops_reader,
                                                .release_calls = "*pthread_rwlock_unlock",
                                                .acquire_calls = "*pthread_rwlock_*lock" };

/* Where in the rwlock this wait would be, or -1 if none waits with such a value. */
static int futex_offset(const struct futex_wait *futex)
{
    if (futex->address % 8)
        return futex->value == (1 | FUTEX_USED) ? WRITERS_FUTEX : -1;
    if ((futex->value & ~1U) == FUTEX_USED)
        return PHASE_FUTEX;
    return (futex->value & 7) == (READERS_WAITING | WRITE_LOCKED) ? 0 : -1;
}

/* Behind a writer that is itself still waiting for the readers to leave. */
static void blame_queued_writer(struct resource *resource)
{
    struct scene *scene = resource->process->scene;

    list_each(other, &scene->resources)
        if ((*other)->process == resource->process && (*other)->ownerless &&
            (*other)->shown.address == resource->shown.address)
            resource_add_holder(resource, proven_holder((*other)->waiters.items[0],
                                                        "it is the writer that is next in line"));
}

static void describe(struct resource *resource, const struct rwlock *rwlock, bool queued)
{
    uint64_t address = resource->shown.address;
    unsigned readers = rwlock->readers >> READER_SHIFT;

    if (rwlock->readers & WRITE_PHASE) {
        resource->shown.detail = "locked for writing";
        resource_set_owner(resource, rwlock->writer, address + offsetof(struct rwlock, writer));
        return;
    }
    resource->shown.detail =
        resource_printf(resource, "locked by %u reader%s%s", readers, readers == 1 ? "" : "s",
                        queued ? ", with a writer queued" : "");
    if (queued) {
        resource->prepare = blame_queued_writer;
    } else if (readers) {
        resource->shown.needs_all = true;
        resource_set_ownerless(resource, address, &read_lock)->holds = readers;
    }
}

bool recognise_glibc_rwlock(struct thread *thread, const struct futex_wait *futex)
{
    int offset = futex_offset(futex);
    uint64_t address = futex->address - offset;
    struct rwlock rwlock;

    if (offset < 0 || !memory_read(&thread->process->memory, address, &rwlock, sizeof rwlock) ||
        rwlock.padding[0] || rwlock.padding[1] || rwlock.shared != !futex->private)
        return false;
    bool consistent = (rwlock.readers & WRITE_LOCKED) && rwlock.writers_futex <= 3 &&
                      rwlock.writers_futex & 1 && rwlock.phase_futex <= 3 &&
                      (rwlock.phase_futex & 1) == (rwlock.readers & WRITE_PHASE);
    if (!thread_has_frame(thread, 4, "*pthread_rwlock_*") &&
        (!consistent ||
         thread_has_frame(thread, 4, "__lll_lock_wait_private *pthread_cond_* *pthread_barrier_*")))
        return false;

    bool queued = !(rwlock.readers & WRITE_PHASE) && offset != PHASE_FUTEX;
    struct resource *resource = wait_for_object(thread, WAIT_RWLOCK, address + queued, "rwlock");
    if (resource) {
        resource->shown.address = address;
        describe(resource, &rwlock, queued);
    }
    return true;
}
