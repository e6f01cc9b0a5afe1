#include "inspector/explain/explain.h"

#include <sys/utsname.h>
#include <time.h>

#include "base/clock.h"
#include "inspector/explain/fields.h"
#include "inspector/explain/suites.h"
#include "inspector/holders/holds/holds.h"
#include "inspector/model/tasks.h"
#include "inspector/report/blame.h"
#include "inspector/report/hung_tests.h"

/* Beyond this many culprits, arguments come only with --args. */
enum { MOST_WITH_ARGUMENTS = 64 };
/* Each costs a search of variables, and the causes list no more culprits than this. */
enum { MOST_WITH_FIELDS = 20 };

struct report_writer {
    const struct explain_request *request;
    const struct look_time *when;
    struct report *report;
    struct arena *arena; /* the report's */
    struct map strings, waits, with_arguments, with_fields, testless;
};

/*
 * A pool's idle workers pass a wake-up on, but none can do so until it has had one itself. A loop
 * that waits for a task in its own queue stays listed, since that is the very fault.
 */
static struct holder_list wakers_elsewhere(const struct resource *resource)
{
    struct scene *scene = resource->process->scene;
    struct holder_list wakers = { 0 };

    list_each(waker, &resource->analysis.wakers) {
        const struct thread *party = holder_party(scene, waker);
        if (!party || party->wait.resource != resource || party->wait.timed ||
            resource->analysis.queued_behind.count)
            list_add(&scene->arena, &wakers, *waker);
    }
    return wakers;
}

static const struct report_wait *explain_wait(struct report_writer *writer, const struct wait *wait)
{
    uint64_t key = (uintptr_t)wait->resource + wait->timed;
    struct report_wait *shown = map_get(&writer->waits, key);
    struct arena *arena = writer->arena;

    if (shown || !wait->resource)
        return shown;
    const struct resource *resource = wait->resource;
    const struct resource_analysis *analysis = &resource->analysis;
    const struct holder_list wakers = wakers_elsewhere(resource);
    shown = arena_new(arena, struct report_wait);
    *shown = (struct report_wait){
        .kind = resource->kind,
        .timed = wait->timed && !resource->timeout_unseen,
        .needs_all = analysis->needs_all && analysis->holders.count > 1,
        .name = arena_strdup(arena, resource->name),
        .description = arena_strdup(arena, resource->description),
        .detail = arena_strdup(arena, resource->detail),
        .address = resource->address,
        .holders = explain_holders(resource->process, &analysis->holders, arena),
        .candidates = explain_holders(resource->process, &analysis->candidates, arena),
        .wakers = explain_holders(resource->process, &wakers, arena),
        .holder_note = arena_strdup(arena, analysis->holder_note),
    };
    map_put(&writer->request->scene->arena, &writer->waits, key, shown);
    return shown;
}

/* Victims share one wait, which stays without fields: there may be thousands of them. */
static const struct report_wait *explain_own_wait(struct report_writer *writer,
                                                  const struct thread *thread)
{
    const struct report_wait *shared = explain_wait(writer, &thread->wait);

    if (!shared || !map_get(&writer->with_fields, (uintptr_t)thread))
        return shared;

    struct report_wait *own = arena_copy(writer->arena, shared, sizeof *shared);
    explain_fields(thread, writer->arena, own);
    return own;
}

static const char *find_situation(struct thread *thread, struct map *known)
{
    struct arena *scratch = &thread->process->scene->arena;
    const struct thread_snapshot *snapshot = thread->snapshot;
    uint64_t key =
        hash_word(hash_word(thread_stack_key(thread) + snapshot->state, snapshot->call.number),
                  thread->stack->count ? (uintptr_t)thread->wait.resource : (uint64_t)thread->tid);
    struct situation *situation = map_get(known, key);

    if (!situation) {
        situation = arena_new(scratch, struct situation);
        *situation = explain_situation(thread);
        map_put(scratch, known, key, situation);
    }
    return situation->text;
}

const char *find_runtime_name(const struct thread *thread, struct arena *arena)
{
    const char *name = NULL;

    each_runtime_with(thread_name, runtime, thread->process)
        if (!name && !thread->task)
            name = runtime->thread_name(thread, arena);
    return name;
}

static bool folds_housekeeping(const struct process *process)
{
    list_each(instance, &process->runtimes.found)
        if (instance->runtime->folds_housekeeping)
            return true;
    return false;
}

static struct report_thread explain_thread(struct report_writer *writer, struct thread *thread,
                                           struct map *situations)
{
    const struct thread_snapshot *snapshot = thread->snapshot;
    int64_t idle = writer->when->now - snapshot->idle_since;
    struct report_thread shown = {
        .tid = thread->tid,
        .task = thread->task ? thread->task->facts.id : 0,
        .name =
            arena_strdup(writer->arena, thread->task ? thread->task->facts.name : snapshot->name),
        .runtime_name = find_runtime_name(thread, writer->arena),
        .state = snapshot->state,
        .system_call = thread->task ? NULL : explain_call(thread, writer->arena),
        .kernel_frames = thread->kernel_frames,
        .wait = explain_own_wait(writer, thread),
        .situation = find_situation(thread, situations),
        .capture_note = arena_strdup(writer->arena, snapshot->note),
        .idle_seconds = !snapshot->idle_known || snapshot->running ? -1
                        : idle < 0                                 ? 0
                                                                   : (double)idle / SECOND,
        .moved = thread->progress.ran,
        .spinning = thread->progress.spins,
        .helper = thread->helper,
        .housekeeping = thread->helper && folds_housekeeping(thread->process),
    };

    explain_holds(thread, writer->arena, &shown);

    if (thread->stack->count &&
        (writer->request->all_arguments || map_get(&writer->with_arguments, (uintptr_t)thread)))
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

static bool report_progress(const struct report_writer *writer, size_t done, size_t total)
{
    const struct explain_request *options = writer->request;

    return !options->progress ||
           options->progress(options->progress_context, "reading symbols", done, total);
}

static bool explain_process(struct report_writer *writer, struct process *process, size_t *done,
                            size_t total)
{
    const struct process_snapshot *snapshot = process->snapshot;
    struct arena *arena = writer->arena, *scratch = &process->scene->arena;
    struct map stack_numbers = { 0 };
    struct map situations = { 0 };
    struct report_process *shown =
        list_add(arena, &writer->report->processes,
                 (struct report_process){ .pid = snapshot->pid,
                                          .parent = snapshot->parent,
                                          .arch = arena_strdup(arena, snapshot->arch_name),
                                          .command = keep_strings(arena, &snapshot->command),
                                          .rank = snapshot->rank,
                                          .target = process->target,
                                          .notes = keep_strings(arena, &snapshot->notes) });

    each_runtime_with(note, runtime, process) {
        const char *note = runtime->note(process);
        if (note)
            list_add(arena, &shown->notes, note);
    }
    shown->threads.items = arena_array(arena, process->threads.count, struct report_thread);
    shown->threads.capacity = process->threads.count;
    shown->tasks.items = arena_array(arena, process->tasks.count, struct report_thread);
    shown->tasks.capacity = process->tasks.count;
    for (size_t i = 0, threads = process->threads.count; i < threads + process->tasks.count; i++) {
        struct thread *thread =
            i < threads ? process->threads.items[i] : process->tasks.items[i - threads];
        const size_t *number = map_get(&stack_numbers, thread_stack_key(thread));
        if (!number) {
            if (!report_progress(writer, *done, total))
                return false;
            number = arena_copy(scratch, &shown->stacks.count, sizeof *number);
            map_put(scratch, &stack_numbers, thread_stack_key(thread), number);
            list_add(arena, &shown->stacks, explain_stack(thread, arena, &writer->strings));
        }
        struct report_thread party = explain_thread(writer, thread, &situations);
        party.stack = *number;
        find_test(thread, &shown->stacks.items[*number], &writer->testless, writer->report);
        if (thread->task)
            list_add(arena, &shown->tasks, party);
        else
            list_add(arena, &shown->threads, party);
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

static void add_finding(const struct report_writer *writer, const struct suspicion *finding)
{
    struct report *report = writer->report;
    struct report_finding *shown =
        list_add(writer->arena, finding->lead ? &report->leads : &report->findings,
                 explain_finding(finding, writer->arena));

    /* Scripts written before there were leads look for this note. */
    if (finding->lead == LEAD_CYCLE)
        list_add(writer->arena, &report->notes,
                 arena_printf(writer->arena, "possible deadlock: %s", shown->summary));
    /* A healthy program's contention looks the same as a stall in any one instant. */
    if (finding->kind == VERDICT_STALLED && !writer->when->watch)
        shown->summary =
            arena_printf(writer->arena, "%s (at one instant, so this may pass)", shown->summary);
}

/* Culprits come first, so that the others cannot use up the budget. */
static void find_wanted_holds(const struct explain_request *request)
{
    struct scene *scene = request->scene;
    struct thread_list parties = { 0 };

    /* Every thread of an idle program is a culprit of `asleep`, and replaying them all is slow. */
    list_each(finding, request->findings)
        if (finding->kind != VERDICT_ASLEEP)
            list_each(culprit, &finding->culprits)
                list_add(&scene->arena, &parties, *culprit);
    if (request->all_arguments)
        each_party(party, scene)
            list_add(&scene->arena, &parties, party);
    find_holds(scene, &parties);
}

/* What its holder does now has nothing to do with a leaked lock, so the lock has its own hint. */
static void hint_at_leaks(const struct suspicion_list *findings)
{
    list_each(finding, findings)
        list_each(culprit, &finding->culprits)
            list_each(hold, &(*culprit)->holds)
                if (hold->leaked && !finding->is_cycle && finding->lock &&
                    hold->address == finding->lock->address)
                    finding->lock->hint =
                        "look for a return or an exception that skipped the unlock";
}

bool explain(const struct explain_request *request, struct report *ret)
{
    struct scene *scene = request->scene;
    const struct look_time *when = request->when;
    struct report_writer writer = {
        .request = request, .when = when, .report = ret, .arena = &ret->arena
    };
    size_t done = 0, total = 0;

    list_each(process, &scene->processes)
        total += (*process)->threads.count + (*process)->tasks.count;
    if (!report_progress(&writer, done, total))
        return false;
    find_wanted_holds(request);
    hint_at_leaks(request->findings);
    name_resources(scene);
    list_each(finding, request->findings) {
        add_finding(&writer, finding);
        list_each(thread, &finding->culprits) {
            if (verdict_is_hang(finding->kind) && writer.with_arguments.count < MOST_WITH_ARGUMENTS)
                map_put(&scene->arena, &writer.with_arguments, (uintptr_t)*thread, *thread);
            if (finding->kind != VERDICT_ASLEEP && writer.with_fields.count < MOST_WITH_FIELDS)
                map_put(&scene->arena, &writer.with_fields, (uintptr_t)*thread, *thread);
        }
    }
    list_each(process, &scene->processes)
        if (!explain_process(&writer, *process, &done, total))
            return false;
    report_assign_roles(ret, false);
    report_mark_hung_tests(ret, NULL);
    stamp(ret);
    ret->verdict = ret->findings.count ? ret->findings.items[0].kind : VERDICT_HEALTHY;
    ret->watched_seconds = (double)(when->now - when->start) / SECOND;
    return true;
}
