#include "inspector/watchdog/tree_activity.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/report/hung_tests.h"
#include "inspector/watchdog/unseen_work.h"

/* At an ending, a tree that has not run for this long, or for half of its life, is stuck. */
static const int64_t longest_rest = 10 * SECOND;

/* The busiest of the threads that worked last, of those that have all of `marks`; or null. */
static const struct polled_thread *latest_worker(const struct tree_poll *poll, unsigned marks)
{
    const struct polled_thread *latest = NULL;

    list_each(process, &poll->processes)
        list_each(thread, &process->threads)
            if ((thread->lasting_marks & (MARK_HELPER | marks)) == marks &&
                (!latest || thread->worked_at > latest->worked_at ||
                 (thread->worked_at == latest->worked_at &&
                  thread->recent_run_time >= latest->recent_run_time)))
                latest = thread;
    return latest;
}

static int64_t quiet_time(const struct tree_poll *poll)
{
    const struct polled_thread *latest = latest_worker(poll, 0);

    if (!latest || poll->hidden.count)
        return 0;
    return poll->time - MAX(latest->worked_at, poll->last_departure);
}

static bool has_ticked_since(const struct tree_poll *poll, int64_t since)
{
    list_each(process, &poll->processes)
        list_each(thread, &process->threads)
            if (!(thread->lasting_marks & MARK_HELPER) && thread->still_since > since)
                return true;
    return false;
}

/*
 * Lists the processes in which threads have worked lately, if all such threads may be helpers: none
 * is a main thread, busy, new, or already known to be the program's own.
 */
static void list_possible_helpers(const struct watched_tree *tree, struct arena *arena,
                                  struct pid_list *ret)
{
    int64_t span = tree->options->idle / 2;

    list_each(process, &tree->poll.processes) {
        bool has_one = false;
        list_each(thread, &process->threads) {
            if (tree->poll.time - thread->worked_at >= span ||
                (thread->lasting_marks & MARK_HELPER))
                continue;
            if (thread->tid == process->pid || (thread->lasting_marks & MARK_IDENTIFIED) ||
                thread->busy.since || tree->poll.time - thread->first_seen < span) {
                ret->count = 0;
                return;
            }
            has_one = true;
        }
        if (has_one)
            list_add(arena, ret, process->pid);
    }
}

bool tree_is_idle(struct watched_tree *tree)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list unsure = { 0 };
    int64_t idle = tree->options->idle, now = tree->poll.time;

    /* Not only at the end, since a socket that has been closed leaves no trace. */
    if (now - tree->credited_at >= idle / 4) {
        credit_unseen_work(&tree->poll, now - idle / 2);
        tree->credited_at = now;
    }
    list_possible_helpers(tree, &arena, &unsure);
    if (unsure.count && can_afford_look(tree, true)) {
        CLEANUP(report_deinit) struct report report = { 0 };
        error_destroy(watched_tree_look(
            tree, &(struct look){ .targets = &unsure, .stop = STOP_NONE }, &report));
    }
    if (quiet_time(&tree->poll) < idle)
        return false;
    credit_unseen_work(&tree->poll, now - idle);
    return quiet_time(&tree->poll) >= idle;
}

/* A report covers a second. The polls tell which tests have done nothing for much longer. */
static void mark_resting_tests(const struct tree_poll *poll, int64_t since, bool all_rest,
                               struct report *report)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map resting = { 0 };

    list_each(process, &report->processes) {
        list_each(thread, &process->threads) {
            const struct polled_thread *known = tree_poll_find(poll, thread->tid);
            if (all_rest || (known && known->worked_at <= since))
                map_put(&arena, &resting, thread->tid, thread);
        }
        /* Polls do not see tasks. */
        list_each(task, &process->tasks)
            if (all_rest || (task->wait && !task->wait->timed && !task->moved))
                map_put(&arena, &resting, party_key(process->pid, 0, task->task), task);
    }
    report_mark_hung_tests(report, &resting);
}

struct error *tree_inspect_activity(struct watched_tree *tree, int64_t elapsed, int64_t duration,
                                    struct report *report_ret, struct incident *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list all = { 0 };

    tree_poll_update(&tree->poll, getpid());
    list_each(process, &tree->poll.processes)
        list_add(&arena, &all, process->pid);

    int64_t asked_at = tree->poll.time;
    struct look look = { .targets = &all, .stop = STOP_HARMLESS, .duration = duration };
    struct error *error = watched_tree_look(tree, &look, report_ret);

    if (!tree->sees_moves || tree->poll.hidden.count) {
        ret->activity = TREE_UNKNOWN;
        return error;
    }
    int64_t rest = MIN(elapsed / 2, longest_rest);
    if (ret->cause != INCIDENT_IDLE)
        credit_unseen_work(&tree->poll, asked_at - rest);
    /* In a build or a test suite, the very latest may have started after the look. */
    const struct polled_thread *latest = latest_worker(&tree->poll, MARK_REPORTED);
    ret->latest_thread = latest ? latest->tid : 0;
    ret->still_for = MAX(quiet_time(&tree->poll) - (tree->poll.time - asked_at), 0);
    bool working = !verdict_is_hang(report_ret->verdict) && ret->cause != INCIDENT_IDLE &&
                   ret->still_for < rest;
    ret->timers_ran = has_ticked_since(&tree->poll, tree->poll.time - quiet_time(&tree->poll));
    ret->activity = working ? TREE_WORKING : TREE_STUCK;
    mark_resting_tests(&tree->poll, asked_at - rest,
                       ret->cause == INCIDENT_IDLE || ret->still_for >= rest, report_ret);
    return error;
}
