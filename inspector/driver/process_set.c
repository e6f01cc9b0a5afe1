#include "inspector/driver/process_set.h"

#include <errno.h>
#include <sys/param.h>

#include "inspector/findings/stalls.h"

void roster_init(struct roster *roster, struct capture *capture,
                 const struct inspect_options *options)
{
    *roster = (struct roster){ .capture = capture, .options = options };
    scene_init(&roster->scene, capture->host,
               &(struct debug_options){ options->debug_directories, options->debuginfod });
}

static void drop(struct roster *roster, struct process *process)
{
    struct process_snapshot *snapshot = process->snapshot;

    scene_remove_process(&roster->scene, process);
    roster->capture->close(snapshot);
}

void roster_deinit(struct roster *roster)
{
    struct scene *scene = &roster->scene;

    while (scene->processes.count)
        drop(roster, scene->processes.items[scene->processes.count - 1]);
    scene_deinit(scene);
    roster->capture->destroy(roster->capture);
    error_destroy(roster->first_error);
    arena_deinit(&roster->arena);
    arena_deinit(&roster->inspection_arena);
}

/* Takes the error. A descendant or a holder that has simply gone is nobody's loss. */
static void skip(struct roster *roster, pid_t pid, bool requested, struct error *error)
{
    struct arena *arena = &roster->inspection_arena;

    if (requested || error->code != ESRCH)
        list_add(arena, &roster->skipped,
                 (struct report_skipped){ pid, arena_strdup(arena, error->message) });
    if (requested && !roster->first_error)
        roster->first_error = error;
    else
        error_destroy(error);
}

/* Null if it is in the scene already, or cannot be opened. */
static struct process *admit(struct roster *roster, pid_t id, bool requested)
{
    struct process_snapshot *snapshot;

    if (scene_process(&roster->scene, id) || map_get(&roster->tried, id))
        return NULL;
    map_put(&roster->inspection_arena, &roster->tried, id, roster);

    struct error *error = roster->capture->open(roster->capture, id, &snapshot);
    if (error) {
        skip(roster, id, requested, error);
        return NULL;
    }
    if (scene_process(&roster->scene, snapshot->pid)) {
        roster->capture->close(snapshot);
        return NULL;
    }
    return scene_add_process(&roster->scene, snapshot);
}

void roster_begin_inspection(struct roster *roster)
{
    struct scene *scene = &roster->scene;

    arena_deinit(&roster->inspection_arena);
    roster->skipped = (__typeof__(roster->skipped)){ 0 };
    roster->tried = (struct map){ 0 };
    error_destroy(roster->first_error);
    roster->first_error = NULL;
    roster->holders_left_out = false;
    roster->longest_pause = -1;

    /* A holder keeps its place, and its record of stillness, for as long as someone waits for it.
     */
    roster->outside_holders = 0;
    for (size_t i = scene->processes.count; i-- > 0;) {
        struct process *process = scene->processes.items[i];
        if (!process->target && !process->awaited)
            drop(roster, process);
        else
            roster->outside_holders += !process->target;
    }
    /* A pid is looked up once: after its process has gone, it may pass to a stranger. */
    list_each(id, &roster->requested) {
        struct process *process = admit(roster, *id, true);
        if (process)
            process->target = process->requested = true;
    }
    roster->requested.count = 0;
}

/* False if the process has been dropped. */
static bool look_at(struct roster *roster, struct process *process, bool first)
{
    const struct inspect_options *options = roster->options;
    struct look_request request = { process->target ? options->stop : STOP_NONE, options->stop_only,
                                    process->thorough, first };
    struct error *error = roster->capture->look(process->snapshot, &request);

    if (error) {
        map_put(&roster->inspection_arena, &roster->tried, process->snapshot->pid, roster);
        skip(roster, process->snapshot->pid, process->requested, error);
        drop(roster, process);
        return false;
    }
    roster->longest_pause = MAX(roster->longest_pause, process->snapshot->pause);
    process_update(process);
    return true;
}

static void admit_children(struct roster *roster, const struct process *parent)
{
    struct host *host = roster->capture->host;
    struct child_list children = { 0 };

    host->children(host, parent->snapshot, &children);
    list_each(child, &children) {
        if (!host->is_off_limits(host, child->pid))
            admit(roster, child->pid, false);
        struct process *process = scene_process(&roster->scene, child->pid);
        if (process)
            process->target = true;
    }
}

bool roster_look(struct roster *roster, bool first)
{
    const struct inspect_options *options = roster->options;
    struct scene *scene = &roster->scene;

    if (roster->capture->begin_round)
        roster->capture->begin_round(roster->capture);
    for (size_t i = 0; i < scene->processes.count;) {
        struct process *process = scene->processes.items[i];
        if (first && options->progress &&
            !options->progress(options->progress_context, "reading processes", i,
                               scene->processes.count))
            return false;
        if (!look_at(roster, process, first))
            continue;
        if (options->tree && process->target && roster->capture->host)
            admit_children(roster, process);
        i++;
    }
    return true;
}

/* Whether the registers of threads that were read in place could change who holds the lock. */
static bool needs_registers(const struct scene *scene, const struct resource *resource)
{
    if (resource->shown.holder_note)
        return resource->ownerless || resource->shown.kind == WAIT_MUTEX;
    list_each(holder, &resource->shown.holders) {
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

bool roster_look_closer(struct roster *roster)
{
    struct scene *scene = &roster->scene;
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
        look_at(roster, *process, false);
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
static struct process *add_party(struct roster *roster, const struct resource *resource, pid_t pid,
                                 bool wanted)
{
    struct host *host = roster->capture->host;
    struct process *process = scene_process(&roster->scene, pid);

    if (process)
        process->awaited |= resource->process->target || resource->process->awaited;
    if (process || !wanted || (host && host->is_off_limits(host, pid)))
        return process;
    roster->holders_left_out |= roster->outside_holders == MOST_OUTSIDE_HOLDERS;
    process = roster->outside_holders < MOST_OUTSIDE_HOLDERS ? admit(roster, pid, false) : NULL;
    if (!process || !look_at(roster, process, true))
        return NULL;
    roster->outside_holders++;
    return process;
}

/* Those in `visited` are passed over, so that a crowd at one lock reads the tree only once. */
static void add_descendants(struct roster *roster, const struct resource *resource,
                            const struct process *holder, struct map *visited)
{
    struct arena *arena = &roster->scene.arena;
    struct LIST_OF(const struct process *) queue = { 0 };

    list_add(arena, &queue, holder);
    for (size_t i = 0; i < queue.count; i++) {
        const struct process *parent = queue.items[i];
        if (map_get(visited, parent->snapshot->pid))
            continue;
        map_put(arena, visited, parent->snapshot->pid, parent);
        struct child_list children = process_children(parent);
        list_each(child, &children) {
            const struct process *process = add_party(roster, resource, child->pid, true);
            if (process)
                list_add(arena, &queue, process);
        }
    }
}

bool roster_add_holders(struct roster *roster)
{
    struct scene *scene = &roster->scene;
    size_t before = scene->processes.count;
    struct map visited = { 0 };

    list_each(process, &scene->processes)
        (*process)->awaited = false;
    list_each(item, &scene->resources) {
        const struct resource *resource = *item;
        bool wanted = resource->shown.holders.count && has_unmoved_waiter(resource);
        list_each(holder, &resource->shown.holders) {
            const struct process *process =
                add_party(roster, resource, holder->pid, wanted && holder->alive);
            if (process && wanted && may_hold_for_children(resource, holder))
                add_descendants(roster, resource, process, &visited);
        }
        list_each(child, &resource->interrupters)
            add_party(roster, resource, child->pid, wanted);
    }
    return scene->processes.count > before;
}

struct error *roster_check(struct roster *roster)
{
    struct error *error = roster->first_error;

    list_each(process, &roster->scene.processes)
        if ((*process)->target)
            return NULL;
    roster->first_error = NULL;
    return error ? error : error_create(ESRCH, "the target has exited");
}
