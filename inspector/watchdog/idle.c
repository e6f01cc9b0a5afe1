#include "inspector/watchdog/idle.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"

/* At an ending, a tree that has not run for this long, or for half of its life, is stuck. */
static const int64_t longest_rest = 10 * SECOND;

/* The busiest of the threads that moved last, of those that have all of `marks`; or null. */
static const struct pulse_thread *latest_mover(const struct pulse *pulse, unsigned marks)
{
    const struct pulse_thread *latest = NULL;

    list_each(process, &pulse->processes)
        list_each(thread, &process->threads)
            if ((thread->lasting_marks & (MARK_HELPER | marks)) == marks &&
                (!latest || thread->still_since > latest->still_since ||
                 (thread->still_since == latest->still_since &&
                  thread->recent_run_time >= latest->recent_run_time)))
                latest = thread;
    return latest;
}

static int64_t quiet_time(const struct pulse *pulse)
{
    const struct pulse_thread *latest = latest_mover(pulse, 0);

    if (!latest || pulse->hidden.count)
        return 0;
    return pulse->time - MAX(latest->still_since, pulse->last_departure);
}

/* The processes of the threads that alone keep the tree from being idle, if all may be helpers. */
static void list_tickers(const struct watch *watch, struct arena *arena, struct pid_list *ret)
{
    int64_t span = watch->options->idle / 2;

    list_each(process, &watch->pulse.processes) {
        bool ticks = false;
        list_each(thread, &process->threads) {
            if (watch_stood(watch, thread) >= span || (thread->lasting_marks & MARK_HELPER))
                continue;
            if (thread->tid == process->pid || (thread->lasting_marks & MARK_IDENTIFIED) ||
                thread->busy.since || watch->pulse.time - thread->first_seen < span) {
                ret->count = 0;
                return;
            }
            ticks = true;
        }
        if (ticks)
            list_add(arena, ret, process->pid);
    }
}

bool idle_is_reached(struct watch *watch)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tickers = { 0 };

    list_tickers(watch, &arena, &tickers);
    if (tickers.count && watch_can_afford(watch, true)) {
        CLEANUP(report_deinit) struct report report = { 0 };
        error_destroy(
            watch_look(watch, &(struct look){ .targets = &tickers, .stop = STOP_NONE }, &report));
    }
    return quiet_time(&watch->pulse) >= watch->options->idle;
}

struct error *idle_inspect_tree(struct watch *watch, int64_t elapsed, int64_t duration,
                                struct report *report_ret, struct incident *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list all = { 0 };

    pulse_poll(&watch->pulse, getpid());
    list_each(process, &watch->pulse.processes)
        list_add(&arena, &all, process->pid);

    int64_t asked_at = watch->pulse.time;
    struct look look = { .targets = &all, .stop = STOP_HARMLESS, .watch = duration };
    struct error *error = watch_look(watch, &look, report_ret);

    if (!watch->sees_moves || watch->pulse.hidden.count) {
        ret->activity = TREE_UNKNOWN;
        return error;
    }
    /* In a build or a test suite, the very latest may have started after the look. */
    const struct pulse_thread *latest = latest_mover(&watch->pulse, MARK_REPORTED);
    ret->latest_thread = latest ? latest->tid : 0;
    ret->stood = MAX(quiet_time(&watch->pulse) - (watch->pulse.time - asked_at), 0);
    bool working = !verdict_is_hang(report_ret->verdict) && ret->cause != INCIDENT_IDLE &&
                   ret->stood < MIN(elapsed / 2, longest_rest);
    ret->activity = working ? TREE_WORKING : TREE_STUCK;
    return error;
}
