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
