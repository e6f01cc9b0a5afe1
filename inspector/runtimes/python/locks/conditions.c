/*
 * Condition, and what the standard library builds on it. Its waiter sleeps on a Lock of its own,
 * so the wait is named after the object whose method has called Condition.wait.
 */
#include "inspector/runtimes/python/locks/private.h"

struct waiting_method {
    const char *files, *functions;
    const char *noun, *detail;
    const char *waking_methods, *evidence;
    enum wait_kind kind;
    enum wait_purpose purpose; /* if it has no timeout */
};

static const struct waiting_method condition_wait = { .kind = WAIT_CONDVAR,
                                                      .noun = "Condition",
                                                      .waking_methods = "notify*",
                                                      .evidence = "would notify it" };

static const struct waiting_method methods[] = {
    { "*/queue.py", "get", "Queue", "for an item", "put put_nowait", "would put one", WAIT_CONDVAR,
      AWAITS_WORK },
    { "*/threading.py", "wait", "Event", NULL, "set", "would set it", WAIT_CONDVAR, 0 },
    { "*/threading.py", "acquire", "Semaphore", NULL, "release __exit__", "would release it",
      WAIT_SEMAPHORE, 0 },
    { "*/threading.py", "_wait _enter", "Barrier", NULL, "wait", "would arrive", WAIT_BARRIER, 0 },
    { "*/queue.py", "put", "Queue", "for room in it", "get get_nowait", "would take an item",
      WAIT_CONDVAR, AWAITS_RESULT },
    { "*/queue.py", "join", "Queue", "for task_done() on each item", "task_done",
      "would call task_done()", WAIT_CONDVAR, AWAITS_RESULT },
    { "*/multiprocessing/pool.py", "next", "imap iterator", NULL, NULL, NULL, WAIT_CONDVAR,
      AWAITS_RESULT },
};
static const struct waiting_method *const queue_get = &methods[0], *const event_wait = &methods[1];

/* These wait on an Event of their own. */
static const struct waiting_method event_users[] = {
    { "*/multiprocessing/pool.py", "wait", "AsyncResult", NULL, NULL, NULL, WAIT_CONDVAR,
      AWAITS_RESULT },
    { "*/threading.py", "start", "Thread", "for it to start", NULL, NULL, WAIT_CONDVAR,
      AWAITS_RESULT },
};

static const struct waiting_method *find_method(const struct python_frames *frames, size_t index,
                                                const struct waiting_method *table, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (frame_is(frames, index, table[i].files, table[i].functions))
            return &table[i];
    return NULL;
}

static bool wait_in_method(struct thread *thread, const struct waiting_method *method,
                           uint64_t object)
{
    struct resource *resource =
        wait_for(thread, method->kind, hash_word((uintptr_t)method, object));
    bool is_main = thread->tid == thread->process->snapshot->pid;

    /* A timeout is most often the period of a loop, and AWAITS_WORK says more of a main thread. */
    if (method->purpose == AWAITS_RESULT ? !thread->wait.timed : !is_main)
        thread->wait.purpose = method->purpose;
    if (!resource)
        return true;
    resource->address = object;
    resource->noun = method->noun;
    resource->detail = method->detail;
    resource->analysis.never_idle = method->purpose == AWAITS_RESULT;
    if (method->purpose == AWAITS_RESULT)
        resource->conclude = method->waking_methods ? unmark_if_waker_sleeps : unmark_if_pool_works;
    else if (method != event_wait) /* which is how a program sleeps for ever on purpose */
        resource->conclude = mark_if_alone;
    if (method->waking_methods)
        add_wakers(resource, object, method->waking_methods, method->evidence);
    return true;
}

bool recognise_condition(const struct sleeper *sleeper)
{
    struct python *python = sleeper->python;
    const struct python_frames *frames = &sleeper->frames;

    if (python_is(python, sleeper->object, SIMPLE_QUEUE))
        return wait_in_method(sleeper->thread, queue_get, sleeper->object);
    /* Once it is woken, the same frame waits for the Condition's lock. */
    if (!sleeper->object || !frame_is(frames, 0, "*/threading.py", "wait") ||
        python_frame_local(python, frames->items, "waiter") != sleeper->object)
        return false;

    size_t caller = frame_is(frames, 1, "*/threading.py", "wait_for") ? 2 : 1;
    const struct waiting_method *method = find_method(frames, caller, methods, COUNT_OF(methods));
    if (recognise_future(sleeper, caller + (method == event_wait)))
        return true;
    if (!method)
        return wait_in_method(sleeper->thread, &condition_wait, frame_self(python, frames->items));

    const struct waiting_method *user =
        method == event_wait ? find_method(frames, caller + 1, event_users, COUNT_OF(event_users))
                             : NULL;
    return wait_in_method(sleeper->thread, user ?: method,
                          frame_self(python, &frames->items[caller + !!user]));
}
