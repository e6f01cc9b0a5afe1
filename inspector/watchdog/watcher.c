/* The command's parent: polls the tree, has it judged, reports, and ends what has hung. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/report/labels.h"
#include "inspector/watchdog/deadline.h"
#include "inspector/watchdog/ending.h"
#include "inspector/watchdog/judge.h"
#include "inspector/watchdog/shared_state.h"
#include "inspector/watchdog/tree_activity.h"

/* Polls are spaced to use at most 1 part in this many of a core. */
enum { POLL_SHARE = 200 };
static const int64_t shortest_interval = 20 * MILLISECOND, usual_interval = 250 * MILLISECOND,
                     longest_interval = 10 * SECOND;

/* A process that has had its first signal, and gets KILL if it stays. */
struct signalled_process {
    pid_t pid;
    uint64_t birth;
    int64_t kill_at;
};

struct watcher {
    const struct watchdog_options *options;
    struct shared_state *shared;
    struct arena arena;
    struct watched_tree tree;
    struct judge judge;
    struct LIST_OF(struct signalled_process) signalled;
    int64_t poll_at;
    bool sees_tree, command_exited, concluding;
};

static _Noreturn void become_command(const struct watchdog_options *options,
                                     struct shared_state *shared)
{
    shared->command = getpid();
    sigaction(SIGCHLD, &shared->first_child_action, NULL);
    sigprocmask(SIG_SETMASK, &shared->first_mask, NULL);
    execvp(options->command[0], options->command);

    int cause = errno;
    say("cannot run '%s': %s", options->command[0], strerror(cause));
    _exit(cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

/*
 * Reaps all but the command, which is left for the guard. It never runs while a thread is traced,
 * so it cannot consume a ptrace stop.
 */
static void collect_orphans(struct watcher *watcher)
{
    while (!watcher->command_exited) {
        siginfo_t info = { 0 };
        if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || !info.si_pid)
            return;
        if (info.si_pid == watcher->shared->command && info.si_code != CLD_TRAPPED)
            watcher->command_exited = true;
        else
            waitpid(info.si_pid, NULL, WNOHANG);
    }
}

static bool is_needed_elsewhere(const struct watcher *watcher)
{
    return watcher->command_exited || watcher->shared->request ||
           getppid() != watcher->shared->guard;
}

static bool keep_looking(void *context, __attribute__((unused)) const char *activity,
                         __attribute__((unused)) size_t done, __attribute__((unused)) size_t total)
{
    struct watcher *watcher = context;

    watcher->shared->heartbeat++;
    if (watcher->concluding)
        return true;
    collect_orphans(watcher);
    return !is_needed_elsewhere(watcher);
}

static void report(struct watcher *watcher, struct incident *incident)
{
    const struct watchdog_options *options = watcher->options;

    incident->elapsed = watcher->tree.poll.time - watcher->shared->start;
    watcher->shared->reporting = true;
    watcher->shared->heartbeat++;
    if (fork_with_deadline("writing the report",
                           deadline_after(clock_now(), options->report_budget))) {
        options->report(options->context, incident);
        exit_forked_child();
    }
    watcher->shared->reporting = false;
}

/* A report of a stuck command must not read as a clean bill, in any view or when opened later. */
static void add_quiet_lead(struct report *report, const struct incident *incident)
{
    struct report_finding lead = { .lead = LEAD_QUIET };

    if (report->verdict != VERDICT_HEALTHY || report->leads.count ||
        (incident->activity != TREE_STUCK && incident->cause != INCIDENT_IDLE))
        return;
    lead.summary =
        arena_printf(&report->arena, "no thread has done any work for %s",
                     seconds_brief(&report->arena, (double)incident->still_for / SECOND));
    if (incident->latest_thread)
        list_add(&report->arena, &lead.threads, incident->latest_thread);
    list_add(&report->arena, &report->leads, lead);
}

static void report_on_tree(struct watcher *watcher, enum incident_cause cause)
{
    CLEANUP(report_deinit) struct report whole = { 0 };
    struct incident incident = { .cause = cause };
    int64_t elapsed = clock_now() - watcher->shared->start;
    /* Whoever sends TERM may follow it with KILL after a second. */
    int64_t longest = cause == INCIDENT_TERMINATED ? 400 * MILLISECOND : SECOND;

    watcher->concluding = true;
    if (cause == INCIDENT_IDLE)
        watcher->shared->idle = true;
    shared_state_notify(watcher->shared->guard);
    CLEANUP(error_cleanup)
    struct error *error = tree_inspect_activity(
        &watcher->tree, elapsed, MIN(longest, MAX(elapsed / 4, longest / 10)), &whole, &incident);
    if (!error)
        add_quiet_lead(&whole, &incident);
    incident.report = error ? NULL : &whole;
    incident.failure = error ? error->message : NULL;
    report(watcher, &incident);
}

/*
 * Whether ending the victims would leave orphans. The command may have daemons, which we have
 * adopted and so cannot find below it.
 */
static bool has_dependants(const struct watcher *watcher, const struct pid_list *victims)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list below = { 0 };

    list_each(pid, victims)
        process_tree_list(&arena, *pid, victims, &below);
    return below.count || pid_list_has(victims, watcher->shared->command);
}

static void end_finding(struct watcher *watcher, struct incident *incident)
{
    const struct watchdog_options *options = watcher->options;
    struct LIST_OF(struct signalled_process) victims = { 0 };

    list_each(pid, &incident->victims)
        list_add(&watcher->arena, &victims,
                 (struct signalled_process){ *pid, process_birth(*pid), 0 });
    watcher->shared->ended_early = true;
    if (has_dependants(watcher, &incident->victims))
        watcher->shared->made_orphans = true;
    report(watcher, incident);
    ending_announce(options, options->signal, "the processes of the finding");
    list_each(victim, &victims) {
        if (!victim->birth || victim->birth != process_birth(victim->pid))
            continue;
        ending_send(victim->pid, options->signal);
        victim->kill_at = deadline_after(clock_now(), options->kill_after);
        if (victim->kill_at != NEVER)
            list_add(&watcher->arena, &watcher->signalled, *victim);
    }
}

/* Kills those whose time is up by `now`, and returns when the next one's is. */
static int64_t kill_overdue(struct watcher *watcher, int64_t now)
{
    int64_t next = NEVER;
    size_t kept = 0;

    list_each(signalled, &watcher->signalled) {
        if (process_birth(signalled->pid) != signalled->birth)
            continue;
        if (signalled->kill_at > now) {
            next = MIN(next, signalled->kill_at);
            watcher->signalled.items[kept++] = *signalled;
            continue;
        }
        ending_announce(watcher->options, SIGKILL, "a process of the finding");
        kill(signalled->pid, SIGKILL);
    }
    watcher->signalled.count = kept;
    return next;
}

static int64_t poll_interval(const struct watchdog_options *options, int64_t cost)
{
    const int64_t limits[] = { options->confirm, options->stall, options->spin, options->idle };
    int64_t interval = usual_interval;

    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i])
            interval = MIN(interval, MAX(limits[i] / 4, shortest_interval));
    return MIN(MAX(interval, cost * POLL_SHARE), longest_interval);
}

static void poll_tree(struct watcher *watcher)
{
    CLEANUP(report_deinit) struct report found = { 0 };
    struct incident incident = { .cause = INCIDENT_FINDING, .report = &found };
    int64_t spent = own_cpu_time();

    tree_poll_update(&watcher->tree.poll, getpid());
    watcher->poll_at = clock_now() + poll_interval(watcher->options, own_cpu_time() - spent);
    if (judge_review(&watcher->judge, &watcher->tree, &found, &incident)) {
        end_finding(watcher, &incident);
    } else if (watcher->options->idle && tree_is_idle(&watcher->tree) &&
               !is_needed_elsewhere(watcher)) {
        report_on_tree(watcher, INCIDENT_IDLE);
        watcher->shared->reported = true;
        shared_state_notify(watcher->shared->guard);
    }
}

static void watch_command(struct watcher *watcher)
{
    struct shared_state *shared = watcher->shared;
    sigset_t wakeup;

    sigemptyset(&wakeup);
    sigaddset(&wakeup, SIGCHLD);
    for (;; shared->heartbeat++) {
        collect_orphans(watcher);
        if (shared->request && !shared->reported && watcher->sees_tree && !watcher->command_exited)
            report_on_tree(watcher, shared->request);
        if (shared->request && !shared->reported) {
            shared->reported = true;
            shared_state_notify(shared->guard);
        }
        if (watcher->command_exited || getppid() != shared->guard)
            return;
        if (!shared->reported && clock_now() >= watcher->poll_at) {
            poll_tree(watcher);
            continue;
        }
        int64_t wake_at = MIN(kill_overdue(watcher, clock_now()), clock_now() + longest_interval);
        await_signal(&wakeup, shared->reported ? wake_at : MIN(wake_at, watcher->poll_at), NULL);
    }
}

void watcher_main(const struct watchdog_options *options, struct shared_state *shared)
{
    bool sees_tree = process_tree_is_visible();
    struct watcher watcher = {
        .options = options,
        .shared = shared,
        .tree = { .options = options, .progress = keep_looking, .progress_context = &watcher },
        .sees_tree = sees_tree,
    };
    sigset_t blocked;

    /* Signals to the group are for the command, though Ctrl-Z should suspend the watching too. */
    sigfillset(&blocked);
    sigdelset(&blocked, SIGTSTP);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    if (shared->own_group)
        setpgid(0, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    prctl(PR_SET_PDEATHSIG, SIGCHLD);

    pid_t command = fork();
    if (command == 0)
        become_command(options, shared);
    if (command < 0) {
        say("cannot start a process: %s", strerror(errno));
        _exit(STATUS_OWN_FAILURE);
    }
    shared->command = command;
    shared_state_notify(shared->guard);
    watcher.tree.sees_moves = sees_tree && tree_poll_counters_work();
    watcher.poll_at = watcher.tree.sees_moves ? shared->start + shortest_interval : NEVER;
    if (sees_tree && !watcher.tree.sees_moves)
        say("/proc here does not show when a thread runs, so only the time limit applies");
    watch_command(&watcher);
    kill_overdue(&watcher, NEVER);

    /* A KILL for the guard's process group was meant for the command too. */
    if (getppid() != shared->guard && shared->own_group && sees_tree)
        ending_kill_tree(&(struct pid_list){ 0 });
    _exit(0);
}
