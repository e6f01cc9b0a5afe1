#include "inspector/model/scene.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "inspector/model/tasks.h"
#include "inspector/model/thread_view.h"

void scene_init(struct scene *scene, struct host *host, const struct debug_options *debug)
{
    *scene = (struct scene){ .host = host, .images = image_cache_create(debug) };
}

void scene_deinit(struct scene *scene)
{
    while (scene->processes.count)
        scene_remove_process(scene, scene->processes.items[scene->processes.count - 1]);
    image_cache_destroy(scene->images);
    arena_deinit(&scene->instructions.arena);
    arena_deinit(&scene->processes_arena);
    arena_deinit(&scene->arena);
}

/* Stands in the map for a process that has left, since a map cannot forget. */
static const struct process departed;

struct process *scene_add_process(struct scene *scene, struct process_snapshot *snapshot)
{
    struct process *process = alloc_zeroed(1, sizeof *process);

    process->scene = scene;
    process->snapshot = snapshot;
    process->memory = snapshot->memory;
    list_add(&scene->processes_arena, &scene->processes, process);
    map_put(&scene->processes_arena, &scene->by_pid, snapshot->pid, process);
    return process;
}

static void forget_stacks(struct process *process)
{
    stack_table_deinit(&process->stacks);
    list_each(thread, &process->threads)
        (*thread)->stack = NULL;
    list_each(task, &process->tasks) {
        (*task)->stack = NULL;
        (*task)->managed_known = false;
    }
}

/* These are all keyed by address, and after dlclose other code can come to the same address. */
static void forget_code(struct process *process)
{
    forget_stacks(process);
    code_reader_deinit(&process->code);
    process->code = (struct code_reader){ .arch = process->arch,
                                          .memory = &process->memory,
                                          .shared = &process->scene->instructions };
    arena_deinit(&process->callees_arena);
    process->callees = (struct map){ 0 };
}

static void forget_program(struct process *process)
{
    forget_code(process);
    runtime_set_deinit(&process->runtimes);
    if (process->space)
        space_destroy(process->space);
    process->space = NULL;
}

void scene_remove_process(struct scene *scene, struct process *process)
{
    struct process **all = scene->processes.items;
    size_t at = scene->processes.count - 1;

    while (all[at] != process)
        at--;
    for (scene->processes.count--; at < scene->processes.count; at++)
        all[at] = all[at + 1];
    map_put(&scene->processes_arena, &scene->by_pid, process->snapshot->pid, &departed);
    forget_program(process);
    process_forget_tasks(process);
    arena_deinit(&process->threads_arena);
    free(process);
}

struct process *scene_process(const struct scene *scene, pid_t pid)
{
    struct process *process = map_get(&scene->by_pid, pid);

    return process == &departed ? NULL : process;
}

struct thread *scene_thread(const struct scene *scene, pid_t pid, pid_t tid)
{
    const struct process *process = scene_process(scene, pid);

    return process ? map_get(&process->by_tid, tid) : NULL;
}

struct thread *scene_party(const struct scene *scene, pid_t pid, pid_t tid, int64_t task)
{
    const struct process *process = scene_process(scene, pid);

    if (!process)
        return NULL;

    struct thread *party =
        task ? map_get(&process->by_task_id, task) : map_get(&process->by_tid, tid);
    return party && party->carried ? party->carried : party;
}

struct thread *holder_party(const struct scene *scene, const struct holder *holder)
{
    return scene_party(scene, holder->pid, holder->tid, holder->task);
}

void scene_assign_indexes(struct scene *scene)
{
    scene->party_count = 0;
    each_party(party, scene)
        party->index = scene->party_count++;
    for (size_t i = 0; i < scene->resources.count; i++)
        scene->resources.items[i]->index = i;
    for (size_t i = 0; i < scene->processes.count; i++)
        scene->processes.items[i]->index = i;
}

struct child_list process_children(const struct process *process)
{
    struct scene *scene = process->scene;
    struct child_list *children = map_get(&scene->children, process->snapshot->pid);

    if (!children) {
        children = arena_new(&scene->arena, struct child_list);
        if (scene->host)
            scene->host->children(scene->host, process->snapshot, children);
        map_put(&scene->arena, &scene->children, process->snapshot->pid, children);
    }
    return *children;
}

void scene_begin_look(struct scene *scene)
{
    list_each(process, &scene->processes) {
        list_each(thread, &(*process)->threads)
            (*thread)->holds = (struct hold_list){ 0 };
        list_each(task, &(*process)->tasks)
            (*task)->holds = (struct hold_list){ 0 };
    }
    arena_deinit(&scene->arena);
    scene->resources = (__typeof__(scene->resources)){ 0 };
    scene->named_locks = (struct map){ 0 };
    scene->resources_by_key = scene->lock_words = scene->no_lock_stacks = scene->children =
        (struct map){ 0 };
}

static uint64_t digest_code(const struct mapping_list *mappings)
{
    uint64_t digest = 0;

    list_each(mapping, mappings) {
        const uint64_t facts[] = { mapping->start, mapping->end, mapping->offset, mapping->device,
                                   mapping->inode };
        if (mapping->executable)
            digest = hash_string(hash_bytes(digest, facts, sizeof facts), mapping->path);
    }
    return digest;
}

static void update_space(struct process *process)
{
    const struct process_snapshot *snapshot = process->snapshot;
    bool is_new = !process->space || process->program_reading != snapshot->program_reading;

    process->program_reading = snapshot->program_reading;
    process->arch = snapshot->arch;
    if (is_new)
        forget_program(process);
    if (!process->arch)
        return;
    if (is_new)
        process->space = space_create(&(struct space_source){ .arch = process->arch,
                                                              .memory = &process->memory,
                                                              .files = snapshot->files,
                                                              .images = process->scene->images,
                                                              .inner_pid = snapshot->inner_pid });
    if (is_new || process->mappings_reading != snapshot->mappings_reading) {
        uint64_t digest = digest_code(&snapshot->mappings);
        if (digest != process->code_digest)
            forget_code(process);
        process->code_digest = digest;
        process->mappings_reading = snapshot->mappings_reading;
        space_set_mappings(process->space, &snapshot->mappings);
        runtime_set_deinit(&process->runtimes);
    }
}

/* What is known of a thread that is still there carries over. */
static void update_thread_list(struct process *process)
{
    struct arena old_arena = process->threads_arena;
    struct arena *arena = &process->threads_arena;
    struct map known = process->by_tid;

    *arena = (struct arena){ 0 };
    process->threads = (struct thread_list){ 0 };
    process->by_tid = process->by_inner_tid = (struct map){ 0 };
    list_each(snapshot, &process->snapshot->threads) {
        const struct thread *before = map_get(&known, (*snapshot)->tid);
        struct thread *thread = arena_new(arena, struct thread);
        if (before)
            *thread = *before;
        thread->snapshot = *snapshot;
        thread->process = process;
        thread->tid = (*snapshot)->tid;
        list_add(arena, &process->threads, thread);
        map_put(arena, &process->by_tid, thread->tid, thread);
        map_put(arena, &process->by_inner_tid, (*snapshot)->inner_tid, thread);
    }
    arena_deinit(&old_arena);
}

void process_update(struct process *process)
{
    enum { SPARE_STACKS = 4096 };

    update_thread_list(process);
    update_space(process);
    /* A busy process that is sampled for long would otherwise pile up stacks without end. */
    if (MAX(process->stacks.by_hash.count, process->stacks.managed_by_hash.count) >
        2 * (process->threads.count + process->tasks.count) + SPARE_STACKS)
        forget_stacks(process);
    list_each(item, &process->threads) {
        struct thread *thread = *item;
        if (thread->stack && thread->reading == thread->snapshot->reading)
            continue;
        CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
        thread->stack = stack_table_add(&process->stacks, &view.frames);
        thread->reading = thread->snapshot->reading;
        thread->managed_known = false;
    }
}
