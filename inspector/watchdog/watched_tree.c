#include "inspector/watchdog/watched_tree.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

/* Looks may use 1 part in this many of a core, on average. */
enum { LOOK_SHARE = 300 };
/* Routine looks wait while they are overdrawn by the first, and urgent ones by the second. */
static const int64_t small_debt = 60 * MILLISECOND, large_debt = 2 * SECOND;
/* However large the debt, a new suspect waits no longer than this. */
static const int64_t longest_delay = 30 * SECOND;

int64_t own_cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t present_debt(const struct watched_tree *tree)
{
    int64_t repaid = (clock_now() - tree->debt_time) / LOOK_SHARE;

    return MAX(tree->debt - repaid, 0);
}

bool can_afford_look(const struct watched_tree *tree, bool urgent)
{
    if (urgent && clock_now() - tree->debt_time > longest_delay)
        return true;
    return present_debt(tree) <= (urgent ? large_debt : small_debt);
}

static void note_stops(struct watched_tree *tree, const struct look *look)
{
    if (look->stop == STOP_NONE)
        return;
    if (look->stop_only) {
        list_each(tid, look->stop_only) {
            struct polled_thread *thread = tree_poll_find(&tree->poll, *tid);
            if (thread)
                thread->stopped_by_us = true;
        }
        return;
    }
    list_each(process, &tree->poll.processes)
        if (pid_list_has(look->targets, process->pid))
            list_each(thread, &process->threads)
                thread->stopped_by_us = true;
}

/* For a wait that has no timeout, a call that has one is only the pause between two tries. */
static bool keeps_trying(const struct polled_thread *known)
{
    return known->busy.since || known->last_blocked.timed;
}

bool waits_in_a_loop(const struct report_thread *thread, const struct polled_thread *known)
{
    const struct report_wait *wait = thread->wait;

    return thread->spinning || (wait && wait->kind == WAIT_GIL) ||
           (wait && wait_kind_is_lock(wait->kind) && !wait->timed && known && keeps_trying(known));
}

static void mark_threads(const struct tree_poll *poll, const struct report_process *process,
                         const struct map *stuck)
{
    list_each(thread, &process->threads) {
        struct polled_thread *known = tree_poll_find(poll, thread->tid);
        if (known)
            known->lasting_marks |= MARK_REPORTED;
        /* One that was running may have shown no stack. */
        if (!known || !process->stacks.items[thread->stack].frames.count)
            continue;
        known->lasting_marks |= MARK_IDENTIFIED;
        if (thread->helper)
            known->lasting_marks |= MARK_HELPER;
        if (!waits_in_a_loop(thread, known))
            known->lasting_marks &= ~MARK_STUCK_IN_LOOP;
        else if (map_get(stuck, thread->tid))
            known->lasting_marks |= MARK_STUCK_IN_LOOP;
    }
}

static void learn_from(const struct tree_poll *poll, struct inspector *inspector,
                       const struct report *report)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct map stuck = { 0 };

    list_each(finding, &report->findings) {
        list_each(tid, &finding->threads)
            map_put(&arena, &stuck, *tid, tid);
        list_each(tid, &finding->blocked)
            map_put(&arena, &stuck, *tid, tid);
    }
    list_each(process, &report->processes)
        mark_threads(poll, process, &stuck);
    list_each(process, &poll->processes)
        process->only_native |= inspector_found_only_native(inspector, process->pid);
}

struct error *watched_tree_look(struct watched_tree *tree, const struct look *look,
                                struct report *ret)
{
    struct inspect_options options = tree->options->inspect;
    int64_t spent = own_cpu_time();

    options.tree = false;
    options.watch = look->duration;
    options.stop = options.stop == STOP_NONE ? STOP_NONE : look->stop;
    options.stop_only = look->stop_only;
    options.progress = tree->progress;
    options.progress_context = tree->progress_context;

    struct inspector *inspector = inspector_create(&options);
    list_each(pid, look->targets)
        inspector_add_target(inspector, *pid);
    struct error *error = inspector_inspect(inspector, ret);
    if (!error)
        learn_from(&tree->poll, inspector, ret);
    inspector_destroy(inspector);

    note_stops(tree, look);
    tree_poll_update(&tree->poll, getpid());
    tree->debt = present_debt(tree) + own_cpu_time() - spent;
    tree->debt_time = clock_now();
    return error;
}
