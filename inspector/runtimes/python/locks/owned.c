/*
 * What native frames alone tell of CPython's locks, in any version. An RLock and the lock of a
 * buffered file record their owner, and only that thread can release them.
 */
#include <inttypes.h>

#include "inspector/runtimes/python/locks/private.h"

/* PyObject and PyTypeObject, in every version that has the GIL. */
enum { OBJECT_REFERENCES = 0, OBJECT_TYPE = 8, OBJECT_FIELDS = 16, TYPE_NAME = 24 };

static const struct owned_lock {
    const char *types;
    unsigned last_field; /* at which the pointer to the semaphore may be; the owner follows it */
    const char *noun;
    unsigned stream_helpers; /* see struct resource */
} owned_locks[] = {
    { "_thread.RLock", OBJECT_FIELDS, "Python RLock", 0 },
    /* A method locks the file through _enter_buffered_busy and PyThread_acquire_lock_timed. */
    { "_io.BufferedReader _io.BufferedWriter _io.BufferedRandom", 144, "lock of the Python file",
      2 },
};

static const struct owned_lock *owned_lock_at(const struct thread *thread, uint64_t object)
{
    struct python *python = process_python(thread->process);
    /* A freed object keeps its type, but has a pointer or zero in place of the count. */
    uint64_t references = peek64(thread, object + OBJECT_REFERENCES);
    char buffer[32];
    const char *type = buffer;

    if (python && python->layout->free_threaded)
        type = python_type_name(python, object);
    else if (!references || references > UINT32_MAX ||
             !memory_read_string(&thread->process->memory,
                                 peek64(thread, peek64(thread, object + OBJECT_TYPE) + TYPE_NAME),
                                 buffer, sizeof buffer))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(owned_locks); i++)
        if (string_matches(type, owned_locks[i].types))
            return &owned_locks[i];
    return NULL;
}

/* The interpreter's own variables would say nothing to its user. */
static void name_by_address(struct resource *resource)
{
    resource->description =
        resource_printf(resource, "the %s at 0x%" PRIx64, resource->noun, resource->address);
}

static bool wait_for_owned(struct thread *thread, const struct owned_lock *lock, uint64_t object,
                           unsigned field)
{
    struct resource *resource = wait_for_object(thread, WAIT_MUTEX, object, lock->noun);

    /* The main thread runs signal handlers while it waits, and they may raise an exception. */
    thread->wait.runs_handlers = thread->tid == thread->process->snapshot->pid;
    if (!resource)
        return true;
    name_by_address(resource);
    resource->stream_helpers = lock->stream_helpers;
    resource_set_owner_descriptor(resource, object + field + 8);
    return true;
}

static bool recognise_by_semaphore(struct thread *thread, uint64_t semaphore)
{
    /* The method has the object, and reaches libc through at most three helpers. */
    enum { PYTHON_FRAMES = 4 };
    struct address_list objects =
        addresses_in_frames(thread, thread_libc_depth(thread) + PYTHON_FRAMES);

    list_each(object, &objects) {
        const struct owned_lock *lock = owned_lock_at(thread, *object);
        for (unsigned field = OBJECT_FIELDS; lock && field <= lock->last_field; field += 8)
            if (peek64(thread, *object + field) == semaphore)
                return wait_for_owned(thread, lock, *object, field);
    }
    return false;
}

/* From 3.14 an RLock has a PyMutex. Each waiter keeps its address just before a semaphore. */
static bool recognise_by_parking_place(struct thread *thread, uint64_t semaphore)
{
    uint64_t object = peek64(thread, semaphore - 8) - OBJECT_FIELDS;
    const struct owned_lock *lock = owned_lock_at(thread, object);

    return lock == &owned_locks[0] && wait_for_owned(thread, lock, object, OBJECT_FIELDS);
}

bool recognise_by_native_frames(struct thread *thread, const struct futex_wait *futex)
{
    if (futex->value || !is_called_by_python(thread))
        return false;
    bool parked = thread_has_frame(thread, WAIT_DEPTH, "_PySemaphore_* _PyParkingLot_*");
    if (!parked && !thread_has_frame(thread, WAIT_DEPTH, "PyThread_acquire_lock*"))
        return false;
    if ((parked ? recognise_by_parking_place : recognise_by_semaphore)(thread, futex->address))
        return true;

    struct resource *resource =
        wait_for_object(thread, WAIT_SEMAPHORE, futex->address, "Python lock");
    if (!resource)
        return true;
    name_by_address(resource);
    resource->analysis.holder_note = "any thread may release a Python lock; Event, Queue and "
                                     "Thread.join wait on one too";
    return true;
}
