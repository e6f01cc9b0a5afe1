/* Thread.join, and the interpreter's wait at exit for the threads that are not daemons. */
#include "inspector/runtimes/python/locks/private.h"

static const char threading_file[] = "*/threading.py";

static uint64_t thread_object(const struct thread *thread)
{
    const struct python_thread *state = thread_python_state(thread);

    return state ? python_thread_object(thread->process, state) : 0;
}

/* Up to 3.12, a thread's exit releases its Thread's _tstate_lock. */
static const struct thread *find_by_lock(const struct sleeper *sleeper)
{
    struct python *python = sleeper->python;
    const struct process *process = sleeper->thread->process;
    uint64_t self = frame_self(python, sleeper->frames.items), ident;

    if (self)
        return python_attribute(python, self, "_tstate_lock") == sleeper->object &&
                       python_int(python, python_attribute(python, self, "_ident"), &ident)
                   ? python_thread_of_ident(process, ident)
                   : NULL;
    list_each(thread, &process->threads)
        if (python_attribute(python, thread_object(*thread), "_tstate_lock") == sleeper->object)
            return *thread;
    return NULL;
}

/* From 3.13 the awaited byte is in a ThreadHandle, which no header describes. These precede it. */
struct thread_handle {
    uint64_t ident, pthread;
    int32_t has_pthread, state;
    uint8_t mutex, is_exiting;
};

static const struct thread *find_by_handle(const struct sleeper *sleeper)
{
    uint64_t handle = sleeper->parked_on - offsetof(struct thread_handle, is_exiting);

    return handle % 8 ? NULL
                      : python_thread_of_ident(sleeper->thread->process,
                                               python_word(sleeper->python, handle));
}

static bool is_daemon(const struct thread *thread)
{
    struct python *python = process_python(thread->process);
    uint64_t daemon;

    return !python_int(python, python_attribute(python, thread_object(thread), "_daemonic"),
                       &daemon) ||
           daemon;
}

/* A server's main thread may simply end. But then some thread takes input, or keeps time. */
static bool is_only_exiting(const struct process *process)
{
    list_each(thread, &process->threads) {
        const struct resource *awaited = (*thread)->wait.resource;
        if (awaits_own_process(*thread))
            continue;
        if (!awaited || !(*thread)->wait.timed || awaited->reads_input || awaited->serves_clients ||
            awaited->kind == WAIT_POLL || !is_daemon(*thread))
            return false;
    }
    return !catches_own_signals(process);
}

static bool is_stopping_it(const struct python_frames *frames)
{
    enum { NEARBY_FRAMES = 4 };

    for (size_t i = 1; i < NEARBY_FRAMES; i++)
        if (frame_is(frames, i, "*", "stop* close* shutdown* terminate* __del__") &&
            !frame_is(frames, i, "*/concurrent/futures/*", "*"))
            return true;
    return false;
}

static void mark_joiners(struct resource *resource)
{
    list_each(waiter, &resource->waiters) {
        struct python_frames frames = party_python_frames(*waiter);
        if (!(*waiter)->wait.timed &&
            (is_stopping_it(&frames) || (frame_is(&frames, 0, threading_file, "_shutdown") &&
                                         is_only_exiting(resource->process))))
            (*waiter)->wait.purpose = AWAITS_RESULT;
    }
}

bool recognise_join(const struct sleeper *sleeper)
{
    if (!frame_is(&sleeper->frames, 0, threading_file, "join _wait_for_tstate_lock _shutdown"))
        return false;

    const struct thread *joined = sleeper->object      ? find_by_lock(sleeper)
                                  : sleeper->parked_on ? find_by_handle(sleeper)
                                                       : NULL;
    if (!joined)
        return false;
    wait_for_exit(sleeper->thread, sleeper->object ?: sleeper->parked_on, joined);

    struct resource *resource = sleeper->thread->wait.resource;
    resource->conclude = mark_joiners;
    if (frame_is(&sleeper->frames, 0, threading_file, "_shutdown"))
        resource->analysis.holder_note =
            "Python waits at exit for each thread that is not a daemon";
    return true;
}
