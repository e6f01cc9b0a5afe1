#include "inspector/explain/explain.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/clock.h"
#include "inspector/waits/waits.h"

/* Beyond this many culprits, arguments come only with --args. */
enum { MOST_WITH_ARGUMENTS = 64 };

struct writer {
    struct roster *roster;
    const struct moment *moment;
    struct report *report;
    struct arena *arena; /* the report's */
    struct map strings, waits, with_arguments;
    bool kernel_stacks_refused;
};

/* What equal threads of one process have in common. */
struct likeness {
    const char *situation;
    struct string_list kernel_frames;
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
    shown = arena_copy(arena, &wait->resource->shown, sizeof *shown);
    shown->timed = wait->timed && !wait->resource->timeout_unseen;
    shown->name = arena_strdup(arena, shown->name);
    shown->description = arena_strdup(arena, shown->description);
    shown->detail = arena_strdup(arena, shown->detail);
    shown->holder_note = arena_strdup(arena, shown->holder_note);
    shown->holders = keep_holders(arena, &shown->holders);
    shown->candidates = keep_holders(arena, &shown->candidates);
    shown->needs_all &= shown->holders.count > 1;
    map_put(&writer->roster->scene.arena, &writer->waits, key, shown);
    return shown;
}

static const struct likeness *find_likeness(struct writer *writer, struct thread *thread,
                                            struct map *known)
{
    struct capture *capture = writer->roster->capture;
    struct arena *scratch = &writer->roster->scene.arena;
    struct thread_snapshot *snapshot = thread->snapshot;
    uint64_t key =
        hash_word(hash_word(thread->chain->hash + snapshot->state, snapshot->call.number),
                  thread->chain->count ? (uintptr_t)thread->wait.resource : (uint64_t)thread->tid);
    struct likeness *likeness = map_get(known, key);

    if (likeness)
        return likeness;
    likeness = arena_new(scratch, struct likeness);
    likeness->situation = explain_situation(thread).text;
    map_put(scratch, known, key, likeness);

    /* A kernel stack costs as much to read as all else about a thread, so equal stacks share one.
     */
    uint64_t stack_key =
        hash_word(thread->chain->hash, thread->chain->count ? snapshot->state : thread->tid);
    const struct likeness *twin = map_get(known, stack_key);
    if (twin && twin->kernel_frames.count)
        likeness->kernel_frames = twin->kernel_frames;
    else if (capture->kernel_stack && !writer->kernel_stacks_refused && !snapshot->running &&
             snapshot->state != 'Z')
        writer->kernel_stacks_refused = !capture->kernel_stack(
            thread->process->snapshot, snapshot, writer->arena, &likeness->kernel_frames);
    map_put(scratch, known, stack_key, likeness);
    return likeness;
}

static struct report_thread explain_thread(struct writer *writer, struct thread *thread,
                                           struct map *known)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    const struct likeness *likeness = find_likeness(writer, thread, known);
    int64_t idle = writer->moment->now - snapshot->idle_since;
    struct report_thread shown = {
        .tid = thread->tid,
        .name = arena_strdup(writer->arena, snapshot->name),
        .state = snapshot->state,
        .system_call = explain_call(thread, writer->arena),
        .kernel_frames = likeness->kernel_frames,
        .wait = explain_wait(writer, &thread->wait),
        .situation = likeness->situation,
        .capture_note = arena_strdup(writer->arena, snapshot->note),
        .idle_seconds = !snapshot->idle_known || snapshot->running ? -1
                        : idle < 0                                 ? 0
                                                                   : (double)idle / SECOND,
        .moved = thread->progress.ran,
        .spinning = thread->progress.spins,
        .helper = thread->helper,
    };

    if (thread->chain->count &&
        (writer->roster->options->all_arguments || map_get(&writer->with_arguments, thread->tid)))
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
    const struct inspect_options *options = writer->roster->options;

    return !options->progress ||
           options->progress(options->progress_context, "reading symbols", done, total);
}

static bool explain_process(struct writer *writer, struct process *process, size_t *done,
                            size_t total)
{
    const struct process_snapshot *snapshot = process->snapshot;
    struct arena *arena = writer->arena, *scratch = &process->scene->arena;
    struct map stack_numbers = { 0 }, likenesses = { 0 };
    struct report_process *shown =
        list_add(arena, &writer->report->processes,
                 (struct report_process){ .pid = snapshot->pid,
                                          .parent = snapshot->parent,
                                          .arch = arena_strdup(arena, snapshot->arch_name),
                                          .command = keep_strings(arena, &snapshot->command),
                                          .rank = snapshot->rank,
                                          .target = process->target,
                                          .notes = keep_strings(arena, &snapshot->notes) });

    if (process->runtimes.blind_spot)
        list_add(arena, &shown->notes, process->runtimes.blind_spot);
    shown->threads.items = arena_array(arena, process->threads.count, struct report_thread);
    shown->threads.capacity = process->threads.count;
    list_each(item, &process->threads) {
        struct thread *thread = *item;
        const size_t *number = map_get(&stack_numbers, thread->chain->hash);
        if (!number) {
            if (!report_progress(writer, *done, total))
                return false;
            number = arena_copy(scratch, &shown->stacks.count, sizeof *number);
            map_put(scratch, &stack_numbers, thread->chain->hash, number);
            list_add(arena, &shown->stacks,
                     explain_stack(process, thread->chain, arena, &writer->strings));
        }
        list_add(arena, &shown->threads, explain_thread(writer, thread, &likenesses))->stack =
            *number;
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
    const struct roster *roster = writer->roster;
    struct report *report = writer->report;

    list_each(skipped, &roster->skipped)
        list_add(
            writer->arena, &report->skipped,
            (struct report_skipped){ skipped->pid, arena_strdup(writer->arena, skipped->reason) });
    if (writer->kernel_stacks_refused)
        list_add(writer->arena, &report->notes,
                 "no kernel stacks: reading them needs root (CAP_SYS_ADMIN)");
    if (roster->holders_left_out)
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

    /* Scripts written before there were leads look for this note. */
    if (finding->lead == LEAD_CYCLE)
        list_add(writer->arena, &report->notes,
                 arena_printf(writer->arena, "possible deadlock: %s", shown->summary));
    if (finding->kind == VERDICT_STALLED && !writer->moment->watch)
        shown->summary =
            arena_printf(writer->arena, "%s (at one instant, so this may pass)", shown->summary);
}

bool explain(struct roster *roster, const struct suspicion_list *findings,
             const struct moment *moment, struct report *ret)
{
    struct scene *scene = &roster->scene;
    struct writer writer = {
        .roster = roster, .moment = moment, .report = ret, .arena = &ret->arena
    };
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
    stamp(ret);
    add_notes(&writer);
    ret->verdict = ret->findings.count ? ret->findings.items[0].kind : VERDICT_HEALTHY;
    ret->watched_seconds = (double)(moment->now - moment->start) / SECOND;
    ret->paused_seconds = roster->longest_pause < 0 ? -1 : (double)roster->longest_pause / SECOND;
    return true;
}
