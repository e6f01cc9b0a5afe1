#include "inspector/watchdog/watch.h"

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
    inspector_destroy(inspector);

    excuse_stops(watch, look);
    pulse_poll(&watch->pulse, getpid());
    watch->debt = present_debt(watch) + own_cpu_time() - spent;
    watch->debt_time = clock_now();
    return error;
}
