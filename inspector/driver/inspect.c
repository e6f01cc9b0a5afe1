#include "inspector/driver/inspect.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/driver/kernel_stacks.h"
#include "inspector/driver/process_set.h"
#include "inspector/explain/explain.h"
#include "inspector/findings/findings.h"
#include "inspector/findings/graph/ways_out.h"
#include "inspector/findings/progress/progress.h"
#include "inspector/findings/progress/task_progress.h"
#include "inspector/holders/wakers/wakers.h"
#include "inspector/model/tasks.h"
#include "inspector/waits/waits.h"

static const int64_t first_interval = 10 * MILLISECOND;
/* Running and polling threads can be judged only from many looks. */
static const int64_t longest_sampling_interval = 100 * MILLISECOND;
static const int64_t longest_interval = SECOND;

struct inspector {
    struct inspect_options options;
    struct process_set set;
};

struct inspector *inspector_create_with(const struct inspect_options *options,
                                        struct capture *capture)
{
    struct inspector *inspector = alloc_zeroed(1, sizeof *inspector);

    inspector->options = *options;
    if (!capture->has_moved)
        inspector->options.watch = 0;
    process_set_init(&inspector->set, capture, &inspector->options);
    return inspector;
}

struct inspector *inspector_create(const struct inspect_options *options)
{
    return inspector_create_with(options, live_capture_create());
}

void inspector_destroy(struct inspector *inspector)
{
    if (inspector)
        process_set_deinit(&inspector->set);
    free(inspector);
}

void inspector_add_target(struct inspector *inspector, pid_t id)
{
    list_add(&inspector->set.arena, &inspector->set.requested, id);
}

/* The first loop: a holder that joins may wait for yet another process. */
static void analyse(struct process_set *set, const struct look_time *when)
{
    size_t judged = 0;

    do {
        struct scene *scene = &set->scene;
        do {
            scene_begin_look(scene);
            find_waits(scene);
            find_interrupters(scene);
        } while (!judged && process_set_look_closer(set));
        for (; judged < scene->processes.count; judged++) {
            list_each(thread, &scene->processes.items[judged]->threads)
                judge_progress(*thread, when);
            list_each(task, &scene->processes.items[judged]->tasks)
                judge_task_progress(*task, when);
        }
    } while (process_set_add_holders(set));
    find_wakers(&set->scene, when);
}

struct fresh_reader {
    struct capture *capture;
    struct process_snapshot *process;
};

static bool read_fresh(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct fresh_reader *reader = context;

    return reader->capture->read_afresh(reader->process, address, buffer, size);
}

static bool stands_still(struct capture *capture, const struct thread *party)
{
    struct fresh_reader reader = { capture, party->process->snapshot };

    if (!party_is_unchanged(party, &(struct memory){ read_fresh, &reader }))
        return false;
    return !party->tid || party->wait.polling || party->progress.spins ||
           !capture->has_moved(party->process->snapshot, party->snapshot);
}

static bool witness_holds(struct capture *capture, const struct resource *resource)
{
    uint64_t value = 0;

    return !resource || !resource->analysis.witness.size ||
           (capture->read_afresh(resource->process->snapshot, resource->analysis.witness.address,
                                 &value, resource->analysis.witness.size) &&
            value == resource->analysis.witness.value);
}

static bool all_stand_still(struct capture *capture, const struct process *process)
{
    list_each(party, &process->parties)
        if (thread_is_alive(*party) && !(*party)->helper && !stands_still(capture, *party))
            return false;
    return true;
}

/*
 * Memory was read after the threads were let go. If none of them has run, before or after the lock
 * words are read again, then at one instant all of it was true together.
 */
static bool is_verified(struct capture *capture, const struct suspicion *suspicion)
{
    if (!capture->has_moved || suspicion->culprits_move)
        return true;
    for (int pass = 0; pass < 2; pass++) {
        list_each(culprit, &suspicion->culprits)
            if (!stands_still(capture, *culprit) ||
                (pass && suspicion->is_cycle && !witness_holds(capture, (*culprit)->wait.resource)))
                return false;
        if (!witness_holds(capture, suspicion->lock) ||
            (suspicion->all_parked &&
             !all_stand_still(capture, suspicion->culprits.items[0]->process)))
            return false;
    }
    list_each(culprit, &suspicion->culprits)
        if (!stands_still(capture, *culprit))
            return false;
    return true;
}

struct look_outcome {
    struct suspicion_list confirmed;
    bool undecided;
    bool needs_samples;
    const struct thread *in_doubt; /* one that runs, and has been seen too seldom to be judged */
    int64_t next_due;              /* when the next suspicion will have stood for long enough */
};

static struct look_outcome weigh(struct process_set *set, const struct look_time *when)
{
    struct scene *scene = &set->scene;
    struct suspicion_list suspicions = find_suspicions(scene, when);
    struct look_outcome outcome = { .next_due = INT64_MAX };

    list_each(suspicion, &suspicions) {
        int64_t due = suspicion->needs_watching ? suspicion->since + when->watch : when->now;
        if (due <= when->now && is_verified(set->capture, suspicion)) {
            list_add(&scene->arena, &outcome.confirmed, *suspicion);
            continue;
        }
        outcome.undecided = true;
        if (due > when->now)
            outcome.next_due = MIN(outcome.next_due, due);
    }
    each_party(thread, scene) {
        enum activity activity = thread->progress.activity;
        outcome.undecided |= activity == ACTIVITY_UNSURE;
        /* One glimpse of a thread in a spinlock raises no suspicion, but a second may. */
        outcome.undecided |=
            activity == ACTIVITY_STILL && thread->wait.polling && thread->progress.poll_looks < 2;
        if (lacks_samples(thread))
            outcome.in_doubt = thread;
        outcome.needs_samples |=
            activity != ACTIVITY_WORKING && (thread->snapshot->running || thread->wait.polling);
    }
    return outcome;
}

static bool report_progress(const struct inspect_options *options, const struct look_time *when)
{
    int64_t watched = MIN(clock_now() - when->start, when->watch);

    return !options->progress ||
           options->progress(options->progress_context, "watching", watched / MILLISECOND,
                             when->watch / MILLISECOND);
}

static bool sleep_until(const struct inspect_options *options, const struct look_time *when,
                        int64_t end)
{
    for (int64_t left; (left = end - clock_now()) > 0; clock_sleep(MIN(left, 50 * MILLISECOND)))
        if (!report_progress(options, when))
            return false;
    return true;
}

static struct error *cancelled(void)
{
    return error_create(ECANCELED, "interrupted");
}

/* The second loop: look again until every suspicion has stood or fallen. */
static struct error *watch(struct inspector *inspector, struct look_time *when,
                           struct look_outcome *ret)
{
    struct process_set *set = &inspector->set;

    for (int64_t interval = first_interval;; when->first = false) {
        if (!process_set_look(set, when->first))
            return cancelled();
        struct error *error = process_set_check(set);
        if (error)
            return error;
        when->now = clock_now();
        when->start = when->first ? when->now : when->start;
        analyse(set, when);
        *ret = weigh(set, when);
        /* A spinner at low priority on a busy machine is slow to give enough samples. */
        int64_t limit = ret->in_doubt && !ret->confirmed.count ? 10 * when->watch
                        : ret->needs_samples                   ? 3 * when->watch
                                                               : 3 * when->watch / 2;
        if (!ret->undecided || (when->now - when->start >= limit && (!when->first || !when->watch)))
            return NULL;
        if (!sleep_until(&inspector->options, when, MIN(clock_now() + interval, ret->next_due)))
            return cancelled();
        interval = ret->needs_samples
                       ? MIN(2 * interval, MAX(longest_sampling_interval, when->watch / 20))
                       : MIN(3 * interval, longest_interval);
    }
}

static void add_notes(const struct process_set *set, bool has_kernel_stacks, struct report *report)
{
    struct arena *arena = &report->arena;

    list_each(skipped, &set->skipped)
        list_add(arena, &report->skipped,
                 (struct report_skipped){ skipped->pid, arena_strdup(arena, skipped->reason) });
    if (!has_kernel_stacks)
        list_add(arena, &report->notes,
                 "no kernel stacks: reading them needs root (CAP_SYS_ADMIN)");
    if (set->holders_left_out)
        list_add(arena, &report->notes,
                 arena_printf(arena,
                              "only %d of the other processes that hold something were read; name "
                              "the rest as targets to include them",
                              MOST_OUTSIDE_HOLDERS));
}

struct error *inspector_inspect(struct inspector *inspector, struct report *ret)
{
    struct look_time when = { .watch = inspector->options.watch, .first = true };
    struct look_outcome outcome = { 0 };

    *ret = (struct report){ 0 };
    process_set_begin_inspection(&inspector->set);
    struct error *error = watch(inspector, &when, &outcome);
    if (error)
        return error;

    struct process_set *set = &inspector->set;
    const struct inspect_options *options = &inspector->options;
    struct explain_request request = { .scene = &set->scene,
                                       .findings = &outcome.confirmed,
                                       .when = &when,
                                       .all_arguments = options->all_arguments,
                                       .progress = options->progress,
                                       .progress_context = options->progress_context };
    bool has_kernel_stacks = read_kernel_stacks(set->capture, &set->scene, &ret->arena);
    if (!explain(&request, ret)) {
        report_deinit(ret);
        return cancelled();
    }
    add_notes(set, has_kernel_stacks, ret);
    ret->paused_seconds = set->longest_pause < 0 ? -1 : (double)set->longest_pause / SECOND;
    if (outcome.in_doubt && when.watch)
        list_add(&ret->arena, &ret->notes,
                 arena_printf(&ret->arena,
                              "Thread %d was seen running too seldom to tell work from a spin: "
                              "try a longer --watch.",
                              outcome.in_doubt->tid));
    return NULL;
}

bool inspector_found_only_native(struct inspector *inspector, pid_t pid)
{
    const struct process *process = scene_process(&inspector->set.scene, pid);

    return process && process->space && !process_ticks_while_hung(process);
}
