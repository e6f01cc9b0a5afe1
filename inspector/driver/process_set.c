#include "inspector/driver/process_set.h"

#include <errno.h>
#include <sys/param.h>

#include "inspector/findings/stalls.h"
#include "inspector/holders/infer.h"
#include "inspector/model/tasks.h"
#include "inspector/runtimes/runtimes.h"

void process_set_init(struct process_set *set, struct capture *capture,
                      const struct inspect_options *options)
{
    *set = (struct process_set){ .capture = capture, .options = options };
    scene_init(&set->scene, capture->host,
               &(struct debug_options){ options->debug_directories, options->debuginfod });
}

static void drop(struct process_set *set, struct process *process)
{
    struct process_snapshot *snapshot = process->snapshot;

    scene_remove_process(&set->scene, process);
    set->capture->close(snapshot);
}

void process_set_deinit(struct process_set *set)
{
    struct scene *scene = &set->scene;

    while (scene->processes.count)
        drop(set, scene->processes.items[scene->processes.count - 1]);
    scene_deinit(scene);
    set->capture->destroy(set->capture);
    error_destroy(set->first_error);
    arena_deinit(&set->arena);
    arena_deinit(&set->inspection_arena);
}

/* Takes the error. A descendant or a holder that has simply gone is nobody's loss. */
static void skip(struct process_set *set, pid_t pid, bool requested, struct error *error)
{
    struct arena *arena = &set->inspection_arena;

    if (requested || error->code != ESRCH)
        list_add(arena, &set->skipped,
                 (struct report_skipped){ pid, arena_strdup(arena, error->message) });
    if (requested && !set->first_error)
        set->first_error = error;
    else
        error_destroy(error);
}

/* Null if it is in the scene already, or cannot be opened. */
static struct process *admit(struct process_set *set, pid_t id, bool requested)
{
    struct process_snapshot *snapshot;

    if (scene_process(&set->scene, id) || map_get(&set->tried, id))
        return NULL;
    map_put(&set->inspection_arena, &set->tried, id, set);

    struct error *error = set->capture->open(set->capture, id, &snapshot);
    if (error) {
        skip(set, id, requested, error);
        return NULL;
    }
    if (scene_process(&set->scene, snapshot->pid)) {
        set->capture->close(snapshot);
        return NULL;
    }
    return scene_add_process(&set->scene, snapshot);
}

void process_set_begin_inspection(struct process_set *set)
{
    struct scene *scene = &set->scene;

    arena_deinit(&set->inspection_arena);
    set->skipped = (__typeof__(set->skipped)){ 0 };
    set->tried = (struct map){ 0 };
    error_destroy(set->first_error);
    set->first_error = NULL;
    set->holders_left_out = false;
    set->longest_pause = -1;

    /* A holder stays, with its record of stillness, for as long as someone waits for it. */
    set->outside_holders = 0;
    for (size_t i = scene->processes.count; i-- > 0;) {
        struct process *process = scene->processes.items[i];
        if (!process->target && !process->awaited)
            drop(set, process);
        else
            set->outside_holders += !process->target;
    }
    /* A pid is looked up once: after its process has gone, it may pass to a stranger. */
    list_each(id, &set->requested) {
        struct process *process = admit(set, *id, true);
        if (process)
            process->target = process->requested = true;
    }
    set->requested.count = 0;
}

/* False if the process has been dropped. */
static bool look_at(struct process_set *set, struct process *process, bool first)
{
    const struct inspect_options *options = set->options;
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list triers = { 0 };

    list_each(thread, &process->threads)
        if (!first && (*thread)->progress.loop.needs_registers)
            list_add(&arena, &triers, (*thread)->tid);

    struct look_request request = { .stop = process->target ? options->stop : STOP_NONE,
                                    .stop_only = options->stop_only,
                                    .thorough = process->thorough,
                                    .thorough_for = &triers,
                                    .keep_zombie = !process->requested,
                                    .first = first };
    struct error *error = set->capture->look(process->snapshot, &request);

    if (error) {
        map_put(&set->inspection_arena, &set->tried, process->snapshot->pid, set);
        skip(set, process->snapshot->pid, process->requested, error);
        drop(set, process);
        return false;
    }
    set->longest_pause = MAX(set->longest_pause, process->snapshot->pause);
    process_update(process);
    find_runtimes(process);
    process_update_parties(process);
    return true;
}

static void admit_children(struct process_set *set, const struct process *parent)
{
    struct host *host = set->capture->host;
    struct child_list children = { 0 };

    host->children(host, parent->snapshot, &children);
    list_each(child, &children) {
        if (!host->is_off_limits(host, child->pid))
            admit(set, child->pid, false);
        struct process *process = scene_process(&set->scene, child->pid);
        if (process)
            process->target = true;
    }
}

bool process_set_look(struct process_set *set, bool first)
{
    const struct inspect_options *options = set->options;
    struct scene *scene = &set->scene;

    if (set->capture->begin_round)
        set->capture->begin_round(set->capture);
    for (size_t i = 0; i < scene->processes.count;) {
        struct process *process = scene->processes.items[i];
        if (first && options->progress &&
            !options->progress(options->progress_context, "reading processes", i,
                               scene->processes.count))
            return false;
        if (!look_at(set, process, first))
            continue;
        if (options->tree && process->target && set->capture->host)
            admit_children(set, process);
        i++;
    }
    return true;
}

/* Whether the registers of threads that were read in place could change who holds the lock. */
static bool needs_registers(const struct scene *scene, const struct resource *resource)
{
    const struct resource_analysis *analysis = &resource->analysis;
    size_t expected = resource->ownerless ? resource->ownerless->holds : 1;

    if ((resource->ownerless || resource->kind == WAIT_MUTEX) &&
        (analysis->holders.count < MAX(expected, 1) || analysis->candidates.count))
        return true;
    list_each(holder, &resource->analysis.holders) {
        const struct thread *thread = scene_thread(scene, holder->pid, holder->tid);
        if (resource->ownerless && thread &&
            !thread_has_registers(thread->snapshot, thread->process->arch))
            return true;
        /* Another thread's code may show that such a mutex serves as a semaphore. */
        if (resource->plain_mutex &&
            (!holder->alive || (thread && thread->wait.resource == resource)))
            return true;
    }
    return false;
}

bool process_set_look_closer(struct process_set *set)
{
    struct scene *scene = &set->scene;
    struct LIST_OF(struct process *) wanting = { 0 };

    list_each(item, &scene->resources) {
        struct process *process = (*item)->process;
        if (!process->snapshot->crowds_spared || process->thorough ||
            !needs_registers(scene, *item))
            continue;
        process->thorough = true;
        list_add(&scene->arena, &wanting, process);
    }
    list_each(process, &wanting)
        look_at(set, *process, false);
    return wanting.count > 0;
}

static bool has_unmoved_waiter(const struct resource *resource)
{
    list_each(thread, &resource->waiters)
        if ((*thread)->progress.activity != ACTIVITY_WORKING)
            return true;
    return false;
}

/* Reads in place a process that a wait depends on, if it is `wanted` and there is room for it. */
static struct process *add_awaited(struct process_set *set, const struct resource *resource,
                                   pid_t pid, bool wanted)
{
    struct host *host = set->capture->host;
    struct process *process = scene_process(&set->scene, pid);

    if (process)
        process->awaited |= resource->process->target || resource->process->awaited;
    if (process || !wanted || (host && host->is_off_limits(host, pid)))
        return process;
    set->holders_left_out |= set->outside_holders == MOST_OUTSIDE_HOLDERS;
    process = set->outside_holders < MOST_OUTSIDE_HOLDERS ? admit(set, pid, false) : NULL;
    if (!process || !look_at(set, process, true))
        return NULL;
    set->outside_holders++;
    return process;
}

/* Those in `visited` are passed over, so that a crowd at one lock reads the tree only once. */
static void add_descendants(struct process_set *set, const struct resource *resource,
                            const struct process *holder, struct map *visited)
{
    struct arena *arena = &set->scene.arena;
    struct LIST_OF(const struct process *) queue = { 0 };

    list_add(arena, &queue, holder);
    for (size_t i = 0; i < queue.count; i++) {
        const struct process *parent = queue.items[i];
        if (map_get(visited, parent->snapshot->pid))
            continue;
        map_put(arena, visited, parent->snapshot->pid, parent);
        struct child_list children = process_children(parent);
        list_each(child, &children) {
            const struct process *process = add_awaited(set, resource, child->pid, true);
            if (process)
                list_add(arena, &queue, process);
        }
    }
}

bool process_set_add_holders(struct process_set *set)
{
    struct scene *scene = &set->scene;
    size_t before = scene->processes.count;
    struct map visited = { 0 };

    list_each(process, &scene->processes)
        (*process)->awaited = false;
    list_each(item, &scene->resources) {
        const struct resource *resource = *item;
        bool wanted = resource->analysis.holders.count && has_unmoved_waiter(resource);
        list_each(holder, &resource->analysis.holders) {
            const struct process *process =
                add_awaited(set, resource, holder->pid, wanted && holder->alive);
            if (process && wanted && may_hold_for_children(resource, holder))
                add_descendants(set, resource, process, &visited);
        }
        list_each(child, &resource->analysis.interrupters)
            add_awaited(set, resource, child->pid, wanted);
    }
    return scene->processes.count > before;
}

struct error *process_set_check(struct process_set *set)
{
    struct error *error = set->first_error;

    list_each(process, &set->scene.processes)
        if ((*process)->target)
            return NULL;
    set->first_error = NULL;
    return error ? error : error_create(ESRCH, "the target has exited");
}
