#include "inspector/watchdog/look_budget.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

/* Looks may use 1 part in this many of a core, on average. */
enum { LOOK_SHARE = 300 };
static const int64_t small_debt = 60 * MILLISECOND, large_debt = 2 * SECOND;
/* However large the debt, a new suspect waits no longer than this. */
static const int64_t longest_delay = 30 * SECOND;

int64_t own_cpu_time(void)
{
    struct timespec time;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t present_debt(const struct watch *watch)
{
    int64_t repaid = (clock_now() - watch->debt_time) / LOOK_SHARE;

    return MAX(watch->debt - repaid, 0);
}

bool watch_can_afford(const struct watch *watch, bool urgent)
{
    if (urgent && clock_now() - watch->debt_time > longest_delay)
        return true;
    return present_debt(watch) <= (urgent ? large_debt : small_debt);
}

static void excuse_stops(struct watch *watch, const struct look *look)
{
    if (look->stop == STOP_NONE)
        return;
    if (look->stop_only) {
        list_each(tid, look->stop_only) {
            struct pulse_thread *thread = pulse_find(&watch->pulse, *tid);
            if (thread)
                thread->excused = true;
        }
        return;
    }
    list_each(process, &watch->pulse.processes)
        if (pid_list_has(look->targets, process->pid))
            list_each(thread, &process->threads)
                thread->excused = true;
}

bool waits_in_a_loop(const struct report_thread *thread, const struct pulse_thread *known)
{
    const struct report_wait *wait = thread->wait;

    return thread->spinning || (wait && wait->kind == WAIT_GIL) ||
           (wait && wait_kind_is_lock(wait->kind) && !wait->timed && known && known->busy.since);
}

static void mark_threads(const struct pulse *pulse, const struct report_process *process,
                         const struct map *stuck)
{
    list_each(thread, &process->threads) {
        struct pulse_thread *known = pulse_find(pulse, thread->tid);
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

static void learn_from(const struct pulse *pulse, struct inspector *inspector,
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
        mark_threads(pulse, process, &stuck);
    list_each(process, &pulse->processes)
        process->only_native |= inspector_found_only_native(inspector, process->pid);
}

struct error *watch_look(struct watch *watch, const struct look *look, struct report *ret)
{
    struct inspect_options options = watch->options->inspect;
    int64_t spent = own_cpu_time();

    options.tree = false;
    options.watch = look->watch;
    options.stop = options.stop == STOP_NONE ? STOP_NONE : look->stop;
    options.stop_only = look->stop_only;
    options.progress = watch->progress;
    options.progress_context = watch->progress_context;

    struct inspector *inspector = inspector_create(&options);
    list_each(pid, look->targets)
        inspector_add_target(inspector, *pid);
    struct error *error = inspector_inspect(inspector, ret);
    if (!error)
        learn_from(&watch->pulse, inspector, ret);
    inspector_destroy(inspector);

    excuse_stops(watch, look);
    pulse_poll(&watch->pulse, getpid());
    watch->debt = present_debt(watch) + own_cpu_time() - spent;
    watch->debt_time = clock_now();
    return error;
}
