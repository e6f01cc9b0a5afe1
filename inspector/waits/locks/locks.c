#include "inspector/waits/locks/locks.h"

#include "inspector/waits/families.h"

/* Hand-made locks come last, since confirming one takes a walk through the waiter's code. */
static futex_recogniser *const families[] = {
    recognise_cxx,    recognise_atomic_wait,   recognise_rust, recognise_parking_lot,
    recognise_abseil, recognise_glib,          recognise_qt,   recognise_tbb,
    recognise_openmp, recognise_handmade_lock, NULL,
};

bool recognise_library_lock(struct thread *thread, const struct futex_wait *futex)
{
    return try_families(families, thread, futex);
}

bool wait_for_ownerless_mutex(struct thread *thread, uint64_t address, const char *noun,
                              const struct lock_protocol *protocol)
{
    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, address, noun);

    if (resource)
        resource_set_ownerless(resource, address, protocol);
    return true;
}

bool wait_for_ownerless_rwlock(struct thread *thread, const struct rwlock_state *state)
{
    uint64_t address = state->target.object;
    bool queued = state->behind_writer && !state->written;
    struct resource *resource = wait_for_object(thread, WAIT_RWLOCK, address + queued, state->noun);

    if (!resource)
        return true;
    resource->address = address;
    if (!state->written && (!state->readers || state->readers > UINT32_MAX))
        return true;

    unsigned holds = state->written ? 1 : (unsigned)state->readers;
    resource->detail = state->written ? "locked for writing"
                                      : resource_printf(resource, "locked by %u reader%s%s", holds,
                                                        holds == 1 ? "" : "s",
                                                        queued ? ", with a writer queued" : "");
    if (queued) {
        resource->prepare = blame_queued_writer;
    } else {
        resource->analysis.needs_all = true;
        resource_set_ownerless(resource, state->target.word, state->target.protocol)->holds = holds;
    }
    return true;
}
