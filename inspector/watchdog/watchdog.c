/* Sets the guard up, and turns the way that the command ended into our own exit status. */
#include "inspector/watchdog/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/watchdog/deadline.h"
#include "inspector/watchdog/guard.h"

/*
 * Outer runners send TERM to a whole process group, which would end the command before our report.
 * So it gets a group of its own, unless a terminal needs it in ours.
 */
static bool needs_our_group(const struct watchdog_options *options)
{
    int terminal = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool in_foreground = terminal >= 0 && tcgetpgrp(terminal) == getpgrp();

    if (terminal >= 0)
        close(terminal);
    return options->foreground || in_foreground || tcgetpgrp(STDIN_FILENO) >= 0;
}

static struct run_outcome judge_outcome(const struct guard *guard)
{
    const struct watchdog_options *options = guard->options;
    int signal = !guard->exited               ? SIGKILL
                 : WIFSIGNALED(guard->status) ? WTERMSIG(guard->status)
                                              : 0;
    struct run_outcome outcome = {
        .exit_status = signal ? 128 + signal : WEXITSTATUS(guard->status),
        .hung = guard->timed_out || guard->shared->ended_early,
    };
    /* timeout(1) would have sent no KILL unless it was told to. */
    bool shows_kill = guard->timed_out && signal == SIGKILL &&
                      (options->kill_after_given || options->signal == SIGKILL || !guard->killed);

    if (signal && WCOREDUMP(guard->status))
        say("the command dumped core");
    if (!outcome.hung)
        outcome.signal = signal;
    else if (!options->preserve_status && !shows_kill)
        outcome.exit_status = STATUS_HUNG;
    return outcome;
}

struct run_outcome watchdog_run(const struct watchdog_options *options)
{
    struct run_outcome outcome = { .exit_status = STATUS_OWN_FAILURE };
    int64_t start = clock_now();
    struct guard guard = {
        .options = options,
        .shared = mmap(NULL, sizeof *guard.shared, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_ANONYMOUS, -1, 0),
        .sees_tree = process_tree_is_visible(),
        .limit_at = deadline_after(start, options->timeout),
        .report_by = NEVER,
        .kill_at = NEVER,
    };

    if (guard.shared == MAP_FAILED) {
        say("cannot map memory: %s", strerror(errno));
        return outcome;
    }
    guard.shared->guard = getpid();
    guard.shared->start = start;
    guard.shared->own_group = !needs_our_group(options);
    guard_take_signals(&guard);
    if (guard.sees_tree)
        process_tree_list(&guard.arena, getpid(), &(struct pid_list){ 0 },
                          &guard.inherited_children);
    else
        say("/proc is missing or is another PID namespace's, so only the time limit applies");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (guard_supervise(&guard))
        outcome = judge_outcome(&guard);
    outcome.elapsed = clock_now() - start;
    if (options->finish &&
        fork_with_deadline("writing the result",
                           deadline_after(clock_now(), options->report_budget))) {
        options->finish(options->context, &outcome);
        exit_forked_child();
    }
    arena_deinit(&guard.arena);
    munmap(guard.shared, sizeof *guard.shared);
    return outcome;
}

void watchdog_exit(const struct run_outcome *outcome)
{
    /* A core dump of ours could replace the command's. */
    if (outcome->signal && prctl(PR_SET_DUMPABLE, 0) == 0) {
        sigset_t fatal;
        sigemptyset(&fatal);
        sigaddset(&fatal, outcome->signal);
        signal(outcome->signal, SIG_DFL);
        sigprocmask(SIG_UNBLOCK, &fatal, NULL);
        raise(outcome->signal);
    }
    _exit(outcome->exit_status);
}
