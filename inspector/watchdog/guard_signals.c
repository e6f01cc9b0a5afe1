/* What the guard does with the signals that it is sent. */
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/watchdog/deadline.h"
#include "inspector/watchdog/guard.h"

void guard_take_signals(struct guard *guard)
{
    static const int taken[] = { SIGCHLD, SIGALRM, SIGHUP,  SIGINT, SIGQUIT,
                                 SIGTERM, SIGUSR1, SIGUSR2, SIGCONT };

    sigemptyset(&guard->signals);
    for (size_t i = 0; i < COUNT_OF(taken); i++)
        sigaddset(&guard->signals, taken[i]);
    if (guard->shared->own_group)
        sigaddset(&guard->signals, SIGTSTP);

    sigset_t blocked = guard->signals;
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &guard->shared->first_mask);
    sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL },
              &guard->shared->first_child_action);
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGQUIT || signal == SIGHUP;
}

/* As under nohup. The command has inherited the same. */
static bool is_ignored(int signal)
{
    struct sigaction action;

    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

/* To the command and, like timeout(1), to its process group. */
static void pass_on(const struct guard *guard, int signal)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tree = { 0 };

    ending_announce(guard->options, signal, "the command");
    guard_list_tree(guard, &arena, &tree);
    if (!guard->exited)
        kill(guard->shared->command, signal);
    list_each(pid, &tree)
        if (getpgid(*pid) == guard->group)
            kill(*pid, signal);
}

void guard_handle_signal(struct guard *guard, const siginfo_t *info)
{
    const struct watchdog_options *options = guard->options;
    int signal = info->si_signo;

    if (signal == SIGCHLD || (signal == SIGCONT && !guard->shared->own_group))
        return;
    if (signal == SIGALRM) {
        guard_begin_ending(guard, INCIDENT_TIMEOUT);
    } else if (signal == SIGTERM && guard->phase != ENDING) {
        guard_begin_ending(guard, INCIDENT_TERMINATED);
    } else if (signal == SIGTSTP || signal == SIGCONT) {
        pass_on(guard, signal);
        if (guard->watcher)
            kill(guard->watcher, signal);
        if (signal == SIGTSTP)
            raise(SIGSTOP);
    } else if (guard->shared->own_group || info->si_code != SI_KERNEL ||
               (signal == SIGHUP && getsid(0) == getpid())) {
        /* The terminal sends its keys to all of our group, but a hang-up to the leader alone. */
        pass_on(guard, signal);
    }
    if (!asks_to_end(signal) || is_ignored(signal))
        return;
    /* A group that is not the terminal's is stopped when it reads from there. */
    if (guard->shared->own_group)
        pass_on(guard, SIGCONT);
    if (options->kill_after_given)
        guard->kill_at = MIN(guard->kill_at, deadline_after(clock_now(), options->kill_after));
}
