/* The process that the user started: timeout(1), with a report before the signal. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/watchdog/deadline.h"
#include "inspector/watchdog/ending.h"
#include "inspector/watchdog/kill_on_exit.h"
#include "inspector/watchdog/shared_state.h"

/* The watcher's silence is counted in ticks, which do not pass while the job is suspended. */
static const int64_t tick = 500 * MILLISECOND;
enum { MOST_SILENT_TICKS = 240 };

struct guard {
    const struct watchdog_options *options;
    struct shared_state *shared;
    struct arena arena;
    sigset_t signals;
    bool sees_tree;
    struct pid_list
        inherited_children; /* children that we inherited, which are not the command's */

    pid_t watcher; /* 0 once it is gone */
    pid_t group;   /* the one that the command started in */
    unsigned heartbeat, silent_ticks;

    int64_t limit_at, report_by, kill_at, tick_at;
    enum { RUNNING, REPORTING, ENDING } phase;
    struct delegation delegation;
    bool timed_out, killed;
    bool exited;
    int status;
};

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

static void take_signals(struct guard *guard)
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

static void list_tree(const struct guard *guard, struct arena *arena, struct pid_list *ret)
{
    struct pid_list all = { 0 };

    if (guard->sees_tree && !guard->options->foreground)
        process_tree_list(arena, getpid(), &guard->inherited_children, &all);
    list_each(pid, &all)
        if (*pid != guard->watcher && (guard->exited || *pid != guard->shared->command))
            list_add(arena, ret, *pid);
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
    list_tree(guard, &arena, &tree);
    if (!guard->exited)
        kill(guard->shared->command, signal);
    list_each(pid, &tree)
        if (getpgid(*pid) == guard->group)
            kill(*pid, signal);
}

static void end_tree(struct guard *guard, int signal)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tree = { 0 };

    ending_announce(guard->options, signal, "the command");
    if (!guard->exited)
        list_add(&arena, &tree, guard->shared->command);
    list_tree(guard, &arena, &tree);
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

static void begin_ending(struct guard *guard, enum incident_cause cause)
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

/* Its children fall to us when it has died, which a sleep in the kernel may put off. */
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

/* We hear of it only when the watcher has gone too. */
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

static void handle_signal(struct guard *guard, const siginfo_t *info)
{
    const struct watchdog_options *options = guard->options;
    int signal = info->si_signo;

    if (signal == SIGCHLD || (signal == SIGCONT && !guard->shared->own_group))
        return;
    if (signal == SIGALRM) {
        begin_ending(guard, INCIDENT_TIMEOUT);
    } else if (signal == SIGTERM && guard->phase != ENDING) {
        begin_ending(guard, INCIDENT_TERMINATED);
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

static void keep_deadlines(struct guard *guard)
{
    const struct shared_state *shared = guard->shared;
    int64_t now = clock_now();

    if (now >= guard->limit_at && command_has_exited(guard))
        guard->limit_at = NEVER;
    if (shared->idle || now >= guard->limit_at)
        begin_ending(guard, INCIDENT_TIMEOUT);
    if (guard->phase == REPORTING && now >= guard->report_by && !shared->reported) {
        say("gave up the report: it took too long (see --report-budget)");
        dismiss_watcher(guard);
    }
    if (guard->phase == REPORTING && (shared->reported || !guard->watcher))
        end_tree(guard, guard->timed_out ? guard->options->signal : SIGTERM);
    /* They could keep the job's output open for ever, with no limit left to end them. */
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
        list_tree(guard, &arena, &tree);
    return !tree.count;
}

static void supervise(struct guard *guard)
{
    CLEANUP(kill_on_exit_deinit) struct kill_on_exit killer = { 0 };

    for (int64_t give_up_at = NEVER;;) {
        siginfo_t info;

        collect_children(guard);
        /* Until now the watcher would have passed on a KILL to us, and to the whole tree. */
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
            handle_signal(guard, &info);
    }
    if (guard->phase == ENDING && guard->kill_at != NEVER && guard->sees_tree &&
        !guard->options->foreground)
        ending_kill_tree(&guard->inherited_children);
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
        .tick_at = start + tick,
    };

    if (guard.shared == MAP_FAILED) {
        say("cannot map memory: %s", strerror(errno));
        return outcome;
    }
    guard.shared->guard = getpid();
    guard.shared->start = start;
    guard.shared->own_group = !needs_our_group(options);
    take_signals(&guard);
    if (guard.sees_tree)
        process_tree_list(&guard.arena, getpid(), &(struct pid_list){ 0 },
                          &guard.inherited_children);
    else
        say("/proc is missing or is another PID namespace's, so only the time limit applies");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (start_watcher(&guard)) {
        supervise(&guard);
        outcome = judge_outcome(&guard);
    }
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
