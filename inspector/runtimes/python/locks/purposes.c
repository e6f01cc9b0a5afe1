/* Tells a wait for a result, which may be a lead, from one that idle programs have too. */
#include <signal.h>

#include "inspector/runtimes/python/locks/private.h"

bool is_in_test(const struct thread *thread)
{
    struct python_frames frames = party_python_frames(thread);

    for (size_t i = 0; i < frames.count; i++)
        if (frame_is(&frames, i, "*/unittest/case.py */_pytest/runner.py", "run call_and_report"))
            return true;
    return false;
}

bool may_serve(const struct thread *thread)
{
    const struct resource *awaited = thread->wait.resource;

    return !awaited || thread->wait.purpose == AWAITS_WORK || awaited->serves_clients ||
           awaited->awaits_client || awaited->kind == WAIT_SIGNAL || awaited->kind == WAIT_SLEEP ||
           (thread->wait.timed && thread->wait.purpose != AWAITS_RESULT) ||
           (awaited->reads_input && awaited->kind != WAIT_SOCKET) ||
           (wait_traits[awaited->kind].awaits_wakeup && thread->wait.purpose != AWAITS_RESULT);
}

bool awaits_own_process(const struct thread *thread)
{
    struct futex_wait futex;

    return futex_wait_from_call(&thread->snapshot->call, &futex) && !futex.timed && futex.private;
}

/* The interpreter catches SIGINT by itself, faulthandler the signals of a crash, and glibc its own.
 */
bool catches_own_signals(const struct process *process)
{
    const uint64_t orders = SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT) | SIGNAL_BIT(SIGTERM) |
                            SIGNAL_BIT(SIGUSR1) | SIGNAL_BIT(SIGUSR2) | SIGNAL_BIT(SIGALRM) |
                            SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGIO) | ~(SIGNAL_BIT(35) - 1);
    struct host *host = process->scene->host;

    return !host || host->signals(host, process->snapshot)->caught & orders;
}

void mark_if_alone(struct resource *resource)
{
    const struct process *process = resource->process;

    list_each(waiter, &resource->waiters) {
        if ((*waiter)->tid != process->snapshot->pid)
            continue;
        list_each(thread, &process->threads)
            if (!awaits_own_process(*thread))
                return;
        if (!catches_own_signals(process))
            (*waiter)->wait.purpose = AWAITS_RESULT;
    }
}

void unmark_waiters(const struct resource *resource)
{
    list_each(waiter, &resource->waiters)
        if (!is_in_test(*waiter))
            (*waiter)->wait.purpose = PURPOSE_UNKNOWN;
}

static bool is_in_pool_task(const struct thread *thread)
{
    struct python_frames frames = party_python_frames(thread);

    for (size_t i = 0; i < frames.count; i++)
        if (frame_is(&frames, i, "*/multiprocessing/pool.py */concurrent/futures/process.py",
                     "worker _process_worker"))
            return !frame_is(&frames, i - 1, "*/queues.py */queue.py", "get") &&
                   thread->wait.purpose != AWAITS_WORK;
    return false;
}

/* A child that we have not read may be a worker too. */
static bool has_slow_pool_task(const struct process *process)
{
    struct child_list children = process_children(process);

    list_each(child, &children)
        if (!scene_process(process->scene, child->pid))
            return true;
    each_thread(thread, process->scene)
        if (may_serve(thread) && is_in_pool_task(thread))
            return true;
    return false;
}

void unmark_if_pool_works(struct resource *resource)
{
    static const char subject;
    struct scene *scene = resource->process->scene;
    /* Thousands of threads may each wait for a result of their own. */
    uint64_t key = hash_word((uintptr_t)&subject, (uintptr_t)resource->process);
    bool *works = map_get(&scene->resources_by_key, key);

    if (!works) {
        works = arena_new(&scene->arena, bool);
        *works = has_slow_pool_task(resource->process);
        map_put(&scene->arena, &scene->resources_by_key, key, works);
    }
    if (*works)
        unmark_waiters(resource);
}

void unmark_if_waker_sleeps(struct resource *resource)
{
    list_each(waker, &resource->analysis.wakers) {
        const struct thread *thread = holder_party(resource->process->scene, waker);
        if (thread && thread->wait.resource && thread->wait.resource->kind == WAIT_SLEEP) {
            unmark_waiters(resource);
            return;
        }
    }
}
