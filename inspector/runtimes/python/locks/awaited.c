/*
 * Finds the Python object for which a thread sleeps. Up to 3.13.0 each lock points to a semaphore.
 * Later most have a byte instead, and the waiter keeps its address just before a semaphore of its
 * own. A lock's first field tells which, so no version number is needed.
 */
#include "inspector/runtimes/python/locks/private.h"

static const char sleeping_types[] = ANY_LOCK " " SIMPLE_QUEUE;

static bool try_object(struct sleeper *sleeper, uint64_t object)
{
    struct python *python = sleeper->python;

    if (object && python_word(python, object + python->layout->object_size) == sleeper->semaphore &&
        python_is(python, object, sleeping_types))
        sleeper->object = object;
    return sleeper->object;
}

/* Stale slots do no harm, since only one object has this semaphore. */
static bool search_top_frame(struct sleeper *sleeper)
{
    enum { MOST_SLOTS = 64 };
    const struct python_frame *frame = sleeper->frames.items;

    for (size_t i = 0; i < frame->code->stack_size && i < MOST_SLOTS; i++) {
        uint64_t value = python_frame_stack(sleeper->python, frame, i);
        if (try_object(sleeper, value) ||
            try_object(sleeper, python_method_self(sleeper->python, value)))
            return true;
    }
    return false;
}

/* C code may have called the method, which reaches libc through at most three helpers. */
static void search_native_frames(struct sleeper *sleeper)
{
    enum { PYTHON_FRAMES = 5 };
    struct address_list objects =
        addresses_in_frames(sleeper->thread, thread_libc_depth(sleeper->thread) + PYTHON_FRAMES);

    list_each(object, &objects)
        if (try_object(sleeper, *object))
            return;
}

/* Linking may have inlined the parking lot, so its frames are not required. */
static bool find_parking_place(struct sleeper *sleeper)
{
    /* The record is in the frame that calls libc, or in the next. */
    enum { NEARBY_BYTES = 4096 };
    const struct thread *thread = sleeper->thread;
    struct python *python = sleeper->python;
    uint64_t stack = thread->snapshot->registers.value[thread->process->arch->stack_pointer];

    if (python->layout->minor < 13 || sleeper->semaphore - stack > NEARBY_BYTES)
        return false;
    sleeper->parked_on = peek64(thread, sleeper->semaphore - 8);
    if (python_is(python, sleeper->parked_on - python->layout->object_size, sleeping_types))
        sleeper->object = sleeper->parked_on - python->layout->object_size;
    return true;
}

/* glibc sleeps while a semaphore's count is 0. musl first sets the top bit, or stores -1. */
static bool may_be_semaphore(const struct futex_wait *futex)
{
    return futex->address % 4 == 0 &&
           (!futex->value || futex->value == UINT32_MAX || futex->value == UINT32_C(1) << 31);
}

static bool recognise_sleeper(struct thread *thread, const struct futex_wait *futex)
{
    struct sleeper sleeper = { .thread = thread,
                               .python = process_python(thread->process),
                               .frames = party_python_frames(thread),
                               .semaphore = futex->address };
    bool by_interpreter = is_called_by_python(thread);

    if (!sleeper.frames.count || thread_has_frame(thread, WAIT_DEPTH, "*pthread_cond_*wait*"))
        return false;
    if (!(by_interpreter && find_parking_place(&sleeper)) && !search_top_frame(&sleeper))
        search_native_frames(&sleeper);
    if (!sleeper.object && !by_interpreter)
        return false;
    return recognise_join(&sleeper) || recognise_import(&sleeper) ||
           recognise_condition(&sleeper) || recognise_lock(&sleeper);
}

bool python_recognise_futex(struct thread *thread, const struct futex_wait *futex)
{
    bool in_glibc = waits_in_glibc(thread);

    if (in_glibc && recognise_gil_waiter(thread, futex))
        return true;
    if (may_be_semaphore(futex) && recognise_sleeper(thread, futex)) {
        /* The main thread runs signal handlers while it waits, and they may raise an exception. */
        thread->wait.runs_handlers = thread->tid == thread->process->snapshot->pid;
        if (thread->wait.resource->kind != WAIT_MUTEX && is_in_test(thread))
            thread->wait.purpose = AWAITS_RESULT;
        return true;
    }
    return in_glibc && recognise_by_native_frames(thread, futex);
}
