#include "inspector/explain/explain.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/clock.h"
#include "inspector/report/blame.h"

/* Beyond this many culprits, arguments come only with --args. */
enum { MOST_WITH_ARGUMENTS = 64 };

struct writer {
    struct process_set *set;
    const struct look_time *when;
    struct report *report;
    struct arena *arena; /* the report's */
    struct map strings, waits, with_arguments;
    bool kernel_stacks_refused;
};

/* What has been worked out for one process's threads, for those that are like them. */
struct thread_answers {
    struct map situations, kernel_frames;
};

static struct holder_list keep_holders(struct arena *arena, const struct holder_list *holders)
{
    struct holder_list kept = { 0 };

    list_each(holder, holders)
        list_add(arena, &kept, *holder)->evidence = arena_strdup(arena, holder->evidence);
    return kept;
}

static const struct report_wait *explain_wait(struct writer *writer, const struct wait *wait)
{
    uint64_t key = (uintptr_t)wait->resource + wait->timed;
    struct report_wait *shown = map_get(&writer->waits, key);
    struct arena *arena = writer->arena;

    if (shown || !wait->resource)
        return shown;
    const struct resource *resource = wait->resource;
    const struct resource_analysis *analysis = &resource->analysis;
    shown = arena_new(arena, struct report_wait);
    *shown = (struct report_wait){
        .kind = resource->kind,
        .timed = wait->timed && !resource->timeout_unseen,
        .needs_all = analysis->needs_all && analysis->holders.count > 1,
        .name = arena_strdup(arena, resource->name),
        .description = arena_strdup(arena, resource->description),
        .detail = arena_strdup(arena, resource->detail),
        .address = resource->address,
        .holders = keep_holders(arena, &analysis->holders),
        .candidates = keep_holders(arena, &analysis->candidates),
        .holder_note = arena_strdup(arena, analysis->holder_note),
    };
    map_put(&writer->set->scene.arena, &writer->waits, key, shown);
    return shown;
}

static const char *find_situation(struct thread *thread, struct map *known)
{
    struct arena *scratch = &thread->process->scene->arena;
    const struct thread_snapshot *snapshot = thread->snapshot;
    uint64_t key =
        hash_word(hash_word(thread->stack->hash + snapshot->state, snapshot->call.number),
                  thread->stack->count ? (uintptr_t)thread->wait.resource : (uint64_t)thread->tid);
    struct situation *situation = map_get(known, key);

    if (!situation) {
        situation = arena_new(scratch, struct situation);
        *situation = explain_situation(thread);
        map_put(scratch, known, key, situation);
    }
    return situation->text;
}

/* Whether the call alone decides where the kernel sleeps. A descriptor brings its driver's code. */
static bool has_common_kernel_stack(const struct thread_snapshot *thread)
{
    enum call_kind call = thread->call.kind;

    return thread->state == 'S' && !thread->frozen &&
           (call == CALL_FUTEX || call == CALL_SLEEP || call == CALL_CLOCK_SLEEP ||
            call == CALL_PAUSE || call == CALL_SIGNAL_WAIT ||
            (call >= CALL_POLL && call <= CALL_EPOLL2));
}

/* One costs as much to read as all else about a thread, so threads share it where they can. */
static struct string_list find_kernel_frames(struct writer *writer, struct thread *thread,
                                             struct map *known)
{
    struct capture *capture = writer->set->capture;
    struct arena *scratch = &writer->set->scene.arena;
    struct thread_snapshot *snapshot = thread->snapshot;
    const struct system_call *call = &snapshot->call;
    uint64_t key = hash_word(hash_word(thread->stack->hash, call->number),
                             call->kind == CALL_FUTEX ? call->args[1] : 0);
    bool common = has_common_kernel_stack(snapshot);
    const struct string_list *shared = common ? map_get(known, key) : NULL;
    struct string_list frames = { 0 };

    if (shared)
        return *shared;
    if (capture->kernel_stack && !writer->kernel_stacks_refused && !snapshot->running &&
        snapshot->state != 'Z')
        writer->kernel_stacks_refused =
            !capture->kernel_stack(thread->process->snapshot, snapshot, writer->arena, &frames);
    if (common && frames.count)
        map_put(scratch, known, key, arena_copy(scratch, &frames, sizeof frames));
    return frames;
}

static struct report_thread explain_thread(struct writer *writer, struct thread *thread,
                                           struct thread_answers *known)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    int64_t idle = writer->when->now - snapshot->idle_since;
    struct report_thread shown = {
        .tid = thread->tid,
        .name = arena_strdup(writer->arena, snapshot->name),
        .state = snapshot->state,
        .system_call = explain_call(thread, writer->arena),
        .kernel_frames = find_kernel_frames(writer, thread, &known->kernel_frames),
        .wait = explain_wait(writer, &thread->wait),
        .situation = find_situation(thread, &known->situations),
        .capture_note = arena_strdup(writer->arena, snapshot->note),
        .idle_seconds = !snapshot->idle_known || snapshot->running ? -1
                        : idle < 0                                 ? 0
                                                                   : (double)idle / SECOND,
        .moved = thread->progress.ran,
        .spinning = thread->progress.spins,
        .helper = thread->helper,
    };

    if (thread->stack->count &&
        (writer->set->options->all_arguments || map_get(&writer->with_arguments, thread->tid)))
        explain_arguments(thread, writer->arena, &shown);
    return shown;
}

static struct string_list keep_strings(struct arena *arena, const struct string_list *strings)
{
    struct string_list kept = { 0 };

    list_each(text, strings)
        list_add(arena, &kept, arena_strdup(arena, *text));
    return kept;
}

static bool report_progress(const struct writer *writer, size_t done, size_t total)
{
    const struct inspect_options *options = writer->set->options;

    return !options->progress ||
           options->progress(options->progress_context, "reading symbols", done, total);
}

static bool explain_process(struct writer *writer, struct process *process, size_t *done,
                            size_t total)
{
    const struct process_snapshot *snapshot = process->snapshot;
    struct arena *arena = writer->arena, *scratch = &process->scene->arena;
    struct map stack_numbers = { 0 };
    struct thread_answers answers = { 0 };
    struct report_process *shown =
        list_add(arena, &writer->report->processes,
                 (struct report_process){ .pid = snapshot->pid,
                                          .parent = snapshot->parent,
                                          .arch = arena_strdup(arena, snapshot->arch_name),
                                          .command = keep_strings(arena, &snapshot->command),
                                          .rank = snapshot->rank,
                                          .target = process->target,
                                          .notes = keep_strings(arena, &snapshot->notes) });

    each_runtime_with(note, runtime, process)
    {
        const char *note = runtime->note(process);
        if (note)
            list_add(arena, &shown->notes, note);
    }
    shown->threads.items = arena_array(arena, process->threads.count, struct report_thread);
    shown->threads.capacity = process->threads.count;
    list_each(item, &process->threads) {
        struct thread *thread = *item;
        const size_t *number = map_get(&stack_numbers, thread->stack->hash);
        if (!number) {
            if (!report_progress(writer, *done, total))
                return false;
            number = arena_copy(scratch, &shown->stacks.count, sizeof *number);
            map_put(scratch, &stack_numbers, thread->stack->hash, number);
            list_add(arena, &shown->stacks,
                     explain_stack(process, thread->stack, arena, &writer->strings));
        }
        list_add(arena, &shown->threads, explain_thread(writer, thread, &answers))->stack = *number;
        ++*done;
    }
    return true;
}

static void stamp(struct report *report)
{
    struct utsname system;

    if (uname(&system) == 0)
        report->host = arena_strdup(&report->arena, system.nodename);
    report_set_time(report, time(NULL));
}

static void add_notes(const struct writer *writer)
{
    const struct process_set *set = writer->set;
    struct report *report = writer->report;

    list_each(skipped, &set->skipped)
        list_add(
            writer->arena, &report->skipped,
            (struct report_skipped){ skipped->pid, arena_strdup(writer->arena, skipped->reason) });
    if (writer->kernel_stacks_refused)
        list_add(writer->arena, &report->notes,
                 "no kernel stacks: reading them needs root (CAP_SYS_ADMIN)");
    if (set->holders_left_out)
        list_add(writer->arena, &report->notes,
                 arena_printf(writer->arena,
                              "only %d of the other processes that hold something were read; name "
                              "the rest as targets to include them",
                              MOST_OUTSIDE_HOLDERS));
}

/* A healthy program's contention looks the same as a stall in any one instant. */
static void add_finding(const struct writer *writer, const struct suspicion *finding)
{
    struct report *report = writer->report;
    struct report_finding *shown =
        list_add(writer->arena, finding->lead ? &report->leads : &report->findings,
                 explain_finding(finding, writer->arena));

    shown->holder_unknown = finding->holder_unknown;
    /* Scripts written before there were leads look for this note. */
    if (finding->lead == LEAD_CYCLE)
        list_add(writer->arena, &report->notes,
                 arena_printf(writer->arena, "possible deadlock: %s", shown->summary));
    if (finding->kind == VERDICT_STALLED && !writer->when->watch)
        shown->summary =
            arena_printf(writer->arena, "%s (at one instant, so this may pass)", shown->summary);
}

bool explain(struct process_set *set, const struct suspicion_list *findings,
             const struct look_time *when, struct report *ret)
{
    struct scene *scene = &set->scene;
    struct writer writer = { .set = set, .when = when, .report = ret, .arena = &ret->arena };
    size_t done = 0, total = 0;

    list_each(process, &scene->processes)
        total += (*process)->threads.count;
    if (!report_progress(&writer, done, total))
        return false;
    name_resources(scene);
    list_each(finding, findings) {
        add_finding(&writer, finding);
        list_each(thread, &finding->culprits)
            if (verdict_is_hang(finding->kind) && writer.with_arguments.count < MOST_WITH_ARGUMENTS)
                map_put(&scene->arena, &writer.with_arguments, (*thread)->tid, *thread);
    }
    list_each(process, &scene->processes)
        if (!explain_process(&writer, *process, &done, total))
            return false;
    report_assign_roles(ret, false);
    stamp(ret);
    add_notes(&writer);
    ret->verdict = ret->findings.count ? ret->findings.items[0].kind : VERDICT_HEALTHY;
    ret->watched_seconds = (double)(when->now - when->start) / SECOND;
    ret->paused_seconds = set->longest_pause < 0 ? -1 : (double)set->longest_pause / SECOND;
    return true;
}
