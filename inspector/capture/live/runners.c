#include "inspector/capture/live/runners.h"

#include <errno.h>
#include <sys/param.h>

#include "base/clock.h"
#include "inspector/capture/live/freeze.h"
#include "inspector/capture/live/perf_sample.h"

/* The most perf samplers at one time. Each locks 36 KiB of memory. */
enum { MOST_ARMED = 512 };
/* A thread must get a CPU to be sampled, which at nice 19 on a busy machine takes this long. */
static const int64_t patience = 1500 * MILLISECOND;
/* For threads that we may not stop: the watchdog looks at those often, and must not lag. */
static const int64_t short_patience = 100 * MILLISECOND;
/* One that has run for this long with no sample is in the kernel, where we may not sample. */
static const uint64_t most_run_time_unsampled = 30 * MILLISECOND;
/* One that can be neither sampled nor stopped may run for this long, in the hope that it blocks. */
static const uint64_t most_run_time_to_block = 5 * MILLISECOND;

struct runner {
    struct live_thread *thread;
    struct perf_sampler sampler;
    bool perf_refused;
    bool unsafe_to_stop;
};

struct runners {
    struct live_process *process;
    struct LIST_OF(struct runner) list;
    size_t armed;
    bool full; /* no more can be armed in this round */
};

void give_up_on_runner(struct live_thread *thread, const char *note)
{
    thread->plan = READ_NO_MORE;
    thread->snapshot.running = true;
    thread->snapshot.sampled = false;
    thread->snapshot.registers.known = 0;
    thread->snapshot.stack.size = 0;
    thread->snapshot.note = note;
}

static void arm(struct runners *runners, struct runner *runner)
{
    int error = perf_sampler_arm(&runner->sampler, runners->process->snapshot.arch,
                                 runner->thread->snapshot.tid);

    runners->armed += !error;
    runners->full = runners->armed == MOST_ARMED || (error == ENOMEM && runners->armed);
    runner->perf_refused = error && !runners->full;
}

static bool has_blocked(const struct live_process *process, struct live_thread *thread)
{
    return !procfs_read_call(process->tasks, thread->snapshot.tid, &thread->seen) ||
           !thread->seen.running;
}

/* Counted from the survey. It is true at once on a kernel that does not count run time. */
static bool has_run_for(const struct live_process *process, const struct live_thread *thread,
                        uint64_t run_time)
{
    struct task_counters now;

    return !procfs_read_counters(process->tasks, thread->snapshot.tid, &now) || !now.run_time ||
           now.run_time - thread->counters.run_time > run_time;
}

static void await_sample(struct live_process *process, struct runner *runner)
{
    struct live_thread *thread = runner->thread;
    struct thread_snapshot *snapshot = &thread->snapshot;

    if (perf_sampler_read(&runner->sampler, process, thread)) {
        /* A sample does not say which call it is in. If it has blocked there, /proc does. */
        bool blocked = snapshot->in_kernel && has_blocked(process, thread);
        thread->plan = blocked ? PLAN_AGAIN : READ_NO_MORE;
    } else if (has_blocked(process, thread)) {
        thread->plan = PLAN_AGAIN;
    } else if (runner->sampler.user_only && has_run_for(process, thread, most_run_time_unsampled)) {
        give_up_on_runner(thread, "it was running in the kernel, where only root may sample it");
    }
}

static void await_user_mode(struct live_process *process, struct runner *runner)
{
    struct live_thread *thread = runner->thread;
    struct thread_usage now;
    enum stop_advice advice = ADVICE_LEAVE;

    if (has_blocked(process, thread)) {
        thread->plan = PLAN_AGAIN;
        return;
    }
    if (thread->may_stop && !runner->unsafe_to_stop &&
        read_thread_usage(process->tasks, thread->snapshot.tid, &now))
        advice = advise_on_stop(&thread->usage, &now, process->snapshot.arch->restart_call);
    runner->unsafe_to_stop = advice == ADVICE_LEAVE;
    if (advice == ADVICE_STOP)
        thread->plan = STOP_AS_RUNNER;
    else if (advice == ADVICE_LEAVE && !thread->may_stop)
        give_up_on_runner(thread,
                          "it was running, and perf is refused here: only a stop could show where");
    else if (advice == ADVICE_LEAVE && has_run_for(process, thread, most_run_time_to_block))
        give_up_on_runner(thread,
                          "it was running, perf is refused here, and a stop could cut a system "
                          "call short: allow perf_event_open, or take that risk with --stop-all");
}

static void poll_runner(struct runners *runners, struct runner *runner, int64_t waited)
{
    struct live_thread *thread = runner->thread;

    if (!runner->sampler.ring && !runner->perf_refused && !runners->full)
        arm(runners, runner);
    if (runner->sampler.ring)
        await_sample(runners->process, runner);
    else if (runner->perf_refused)
        await_user_mode(runners->process, runner);

    if (thread->plan == READ_AS_RUNNER && waited > (thread->may_stop ? patience : short_patience)) {
        give_up_on_runner(thread, "it was ready to run, but got too little of a CPU to show where");
        thread->snapshot.starved = true;
    }
    if (thread->plan != READ_AS_RUNNER && runner->sampler.ring) {
        perf_sampler_disarm(&runner->sampler);
        runners->armed--;
    }
}

/* The evidence for a stop goes stale within milliseconds, so each round makes its own stops. */
static void poll_runners(struct runners *runners, int64_t waited)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct live_thread_list to_stop = { 0 };
    size_t kept = 0;

    runners->full = runners->armed == MOST_ARMED;
    list_each(runner, &runners->list) {
        poll_runner(runners, runner, waited);
        if (runner->thread->plan == STOP_AS_RUNNER)
            list_add(&arena, &to_stop, runner->thread);
        else if (runner->thread->plan == READ_AS_RUNNER)
            runners->list.items[kept++] = *runner;
    }
    runners->list.count = kept;
    freeze_threads(runners->process, &to_stop, false);
    list_each(thread, &to_stop)
        if ((*thread)->plan == READ_IN_PLACE)
            give_up_on_runner(*thread, "it was running, and could not be sampled or stopped");
}

void read_runners(struct live_process *process, const struct live_thread_list *threads)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct runners runners = { .process = process };
    int64_t start = clock_now();

    list_each(thread, threads)
        if ((*thread)->plan == READ_AS_RUNNER)
            list_add(&arena, &runners.list, (struct runner){ .thread = *thread });
    for (int64_t nap = 50 * MICROSECOND; runners.list.count; nap = MIN(2 * nap, 2 * MILLISECOND)) {
        poll_runners(&runners, clock_now() - start);
        clock_sleep(runners.list.count ? nap : 0);
    }
}
