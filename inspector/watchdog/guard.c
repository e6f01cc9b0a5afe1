/* Keeps the time limit as timeout(1) does, with a report before the signal. */
#include "inspector/watchdog/guard.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/kill_on_exit.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/watchdog/deadline.h"

/* The watcher's silence is counted in ticks, which do not pass while the job is suspended. */
static const int64_t tick = 500 * MILLISECOND;
/* Two minutes: one look at a very large program may spend much of that on its symbols. */
enum { MOST_SILENT_TICKS = 240 };

void guard_list_tree(const struct guard *guard, struct arena *arena, struct pid_list *ret)
{
    struct pid_list all = { 0 };

    if (guard->sees_tree && !guard->options->foreground)
        process_tree_list(arena, getpid(), &guard->inherited_children, &all);
    list_each(pid, &all)
        if (*pid != guard->watcher && (guard->exited || *pid != guard->shared->command))
            list_add(arena, ret, *pid);
}

static void end_tree(struct guard *guard, int signal)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tree = { 0 };

    ending_announce(guard->options, signal, "the command");
    if (!guard->exited)
        list_add(&arena, &tree, guard->shared->command);
    guard_list_tree(guard, &arena, &tree);
    ending_send_to_tree(&tree, signal, &guard->arena, &guard->delegation);
    if (!guard->sees_tree && guard->shared->own_group)
        ending_send(-guard->group, signal);
    guard->phase = ENDING;
    guard->limit_at = guard->report_by = NEVER;
    guard->kill_at = MIN(guard->kill_at, deadline_after(clock_now(), guard->options->kill_after));
}

static void kill_tree(struct guard *guard)
{
    end_tree(guard, SIGKILL);
    if (guard->sees_tree && !guard->options->foreground)
        ending_kill_tree(&guard->inherited_children);
    guard->killed = true;
    guard->kill_at = NEVER;
}

void guard_begin_ending(struct guard *guard, enum incident_cause cause)
{
    if (guard->phase != RUNNING)
        return;
    guard->phase = REPORTING;
    guard->timed_out = cause == INCIDENT_TIMEOUT;
    guard->limit_at = NEVER;
    guard->report_by = deadline_after(clock_now(), guard->options->report_budget);
    guard->shared->request = cause;
    if (guard->watcher)
        shared_state_notify(guard->watcher);
    else
        say("%s; there is no report", guard->timed_out ? "the time limit is reached" : "got TERM");
}

/* We inherit its children once it has died, which an uninterruptible sleep can delay. */
static void dismiss_watcher(struct guard *guard)
{
    if (guard->watcher)
        kill(guard->watcher, SIGKILL);
    guard->watcher = 0;
}

static void collect_children(struct guard *guard)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        if (pid == guard->shared->command && !guard->exited) {
            guard->exited = true;
            guard->status = status;
        } else if (pid == guard->watcher) {
            guard->watcher = 0;
            if (status && guard->shared->command && !guard->killed)
                say("the watcher failed (%s); the command goes on, under its time limit alone",
                    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "out of memory");
        }
    }
}

/* The command is the watcher's child, so waitpid tells us only once the watcher has gone too. */
static bool command_has_exited(const struct guard *guard)
{
    return guard->exited || (guard->sees_tree && !process_birth(guard->shared->command));
}

/* A watcher that is stuck must not keep the command's status, or its orphans, from us. */
static void check_watcher(struct guard *guard)
{
    unsigned heartbeat = guard->shared->heartbeat;
    int64_t budget = guard->options->report_budget;

    guard->silent_ticks = heartbeat == guard->heartbeat ? guard->silent_ticks + 1 : 0;
    guard->heartbeat = heartbeat;
    guard->tick_at = clock_now() + tick;
    if (!guard->watcher || guard->phase == REPORTING || !guard->silent_ticks)
        return;
    if (guard->shared->reporting && (!budget || guard->silent_ticks <= budget / tick + 1))
        return;
    if (command_has_exited(guard)) {
        dismiss_watcher(guard);
    } else if (guard->silent_ticks > MOST_SILENT_TICKS) {
        say("the watcher is stuck; the command goes on, under its time limit alone");
        dismiss_watcher(guard);
    }
}

static void keep_deadlines(struct guard *guard)
{
    const struct shared_state *shared = guard->shared;
    int64_t now = clock_now();

    if (now >= guard->limit_at && command_has_exited(guard))
        guard->limit_at = NEVER;
    if (shared->idle || now >= guard->limit_at)
        guard_begin_ending(guard, INCIDENT_TIMEOUT);
    if (guard->phase == REPORTING && now >= guard->report_by && !shared->reported) {
        say("gave up the report: it took too long (see --report-budget)");
        dismiss_watcher(guard);
    }
    if (guard->phase == REPORTING && (shared->reported || !guard->watcher))
        end_tree(guard, guard->timed_out ? guard->options->signal : SIGTERM);
    /* Orphans of an ended process could hold the job's output open, with no limit to end them. */
    if (guard->phase == RUNNING && guard->exited && shared->made_orphans)
        end_tree(guard, guard->options->signal);
    ending_send_to_left_over(&guard->delegation);
    if (now >= guard->kill_at)
        kill_tree(guard);
    if (now >= guard->tick_at)
        check_watcher(guard);
}

/* After an ending, the rest of the tree gets its time to clean up too. */
static bool is_over(const struct guard *guard)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tree = { 0 };

    if (!guard->exited)
        return false;
    if (guard->phase == ENDING && guard->kill_at != NEVER)
        guard_list_tree(guard, &arena, &tree);
    return !tree.count;
}

/* False if there is no command. */
static bool start_watcher(struct guard *guard)
{
    sigset_t wakeup;

    guard->watcher = fork();
    if (guard->watcher == 0)
        watcher_main(guard->options, guard->shared);
    if (guard->watcher < 0) {
        say("cannot start a process: %s", strerror(errno));
        return false;
    }
    guard->group = guard->shared->own_group ? guard->watcher : getpgrp();
    sigemptyset(&wakeup);
    sigaddset(&wakeup, SIGCHLD);
    while (guard->watcher && !guard->shared->command) {
        await_signal(&wakeup, clock_now() + tick, NULL);
        collect_children(guard);
    }
    return guard->shared->command;
}

bool guard_supervise(struct guard *guard)
{
    CLEANUP(kill_on_exit_deinit) struct kill_on_exit killer = { 0 };

    guard->tick_at = guard->shared->start + tick;
    if (!start_watcher(guard))
        return false;
    for (int64_t give_up_at = NEVER;;) {
        siginfo_t info;

        collect_children(guard);
        /* If we are killed, the watcher kills the tree. With no watcher, the kernel must. */
        if (!guard->watcher && guard->shared->own_group && !killer.armed)
            kill_on_exit_init(&killer, guard->group);
        keep_deadlines(guard);
        if (guard->killed && give_up_at == NEVER)
            give_up_at = clock_now() + 2 * tick;
        if (is_over(guard) || clock_now() >= give_up_at)
            break;
        int64_t wake_at =
            MIN(MIN(guard->limit_at, guard->report_by), MIN(guard->kill_at, guard->tick_at));
        if (await_signal(&guard->signals, wake_at, &info))
            guard_handle_signal(guard, &info);
    }
    if (guard->phase == ENDING && guard->kill_at != NEVER && guard->sees_tree &&
        !guard->options->foreground)
        ending_kill_tree(&guard->inherited_children);
    return true;
}
