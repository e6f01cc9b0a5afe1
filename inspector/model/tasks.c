#include "inspector/model/tasks.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "inspector/model/thread_view.h"

/* Each is allocated once and reused from look to look, so that 100,000 are never there twice. */
struct task_record {
    struct thread party; /* first, so that freeing the party frees the record */
    struct task task;
};

static void set_saved_register(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= (uint32_t)(value != 0) << number;
}

static void update_parked_snapshot(struct task *task, const struct arch *arch)
{
    const struct task_facts *facts = &task->facts;
    struct thread_snapshot *snapshot = &task->parked;

    *snapshot = (struct thread_snapshot){ .state = facts->runnable ? 'R' : 'S',
                                          .running = facts->runnable,
                                          .reading = snapshot->reading + 1 };
    if (!arch || !facts->pc)
        return;
    snapshot->registers.pc = facts->pc;
    snapshot->registers.after_call = true;
    set_saved_register(&snapshot->registers, arch->stack_pointer, facts->sp);
    set_saved_register(&snapshot->registers, arch->frame_pointer, facts->frame_pointer);
    if (arch->link_register != REGISTER_NONE)
        set_saved_register(&snapshot->registers, arch->link_register, facts->link);
}

static bool has_run(const struct task_facts *before, const struct task_facts *now)
{
    return !before->id || before->runnable || now->runnable || before->tid || now->tid ||
           before->digest != now->digest || before->pc != now->pc || before->sp != now->sp;
}

bool task_stack_is_known(const struct process *process, const struct task_facts *facts)
{
    const struct thread *party = map_get(&process->earlier_tasks, facts->id);

    return party && party->stack && !has_run(&party->task->facts, facts);
}

void process_add_task(struct process *process, const struct runtime *runtime,
                      const struct task_facts *facts)
{
    if (facts->id <= 0 || map_get(&process->by_task_id, facts->id))
        return;

    struct thread *party = map_get(&process->earlier_tasks, facts->id);
    if (!party) {
        struct task_record *record = alloc_zeroed(1, sizeof *record);
        party = &record->party;
        party->task = &record->task;
        party->process = process;
    }

    struct task *task = party->task;
    struct thread *thread = facts->tid ? map_get(&process->by_tid, facts->tid) : NULL;
    bool moved = has_run(&task->facts, facts);
    task->facts = *facts;
    task->facts.name = arena_strdup(&process->tasks_arena, facts->name);
    task->runtime = runtime;
    task->carrier = thread && !thread->carried ? thread : NULL;
    /* If its thread is newer than our list, all that we know is that it runs. */
    task->facts.runnable |= facts->tid && !task->carrier;
    if (moved) {
        update_parked_snapshot(task, process->arch);
        party->stack = NULL;
        party->managed_known = false;
    }
    if (facts->stack)
        party->stack = facts->stack;
    party->helper = facts->housekeeping;
    party->tid = task->carrier ? facts->tid : 0;
    party->snapshot = task->carrier ? task->carrier->snapshot : &task->parked;
    if (task->carrier) {
        task->carrier->carried = party;
        party->stack = task->carrier->stack;
    }
    list_add(&process->tasks_arena, &process->tasks, party);
    map_put(&process->tasks_arena, &process->by_task_id, facts->id, party);
}

static void update_task_list(struct process *process)
{
    struct arena old_arena = process->tasks_arena;
    struct thread_list old_tasks = process->tasks;

    process->earlier_tasks = process->by_task_id;
    process->tasks_arena = (struct arena){ 0 };
    process->tasks = (struct thread_list){ 0 };
    process->by_task_id = (struct map){ 0 };
    list_each(thread, &process->threads)
        (*thread)->carried = NULL;
    each_runtime_with(list_tasks, runtime, process)
        runtime->list_tasks(process);
    list_each(party, &old_tasks)
        if (!map_get(&process->by_task_id, (*party)->task->facts.id))
            free(*party);
    process->earlier_tasks = (struct map){ 0 };
    arena_deinit(&old_arena);
}

void process_forget_tasks(struct process *process)
{
    list_each(party, &process->tasks)
        free(*party);
    arena_deinit(&process->tasks_arena);
    process->tasks = process->parties = (struct thread_list){ 0 };
    process->by_task_id = (struct map){ 0 };
}

static void update_managed_stack(struct thread *party)
{
    if (party->managed_known)
        return;

    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct managed_frames frames = { 0 };
    each_runtime_with(managed_frames, runtime, party->process)
        if (!frames.count)
            runtime->managed_frames(party, &scratch, &frames);
    party->managed = stack_table_add_managed(&party->process->stacks, &frames);
    party->managed_known = true;
}

void process_update_parties(struct process *process)
{
    update_task_list(process);
    process->parties = process->tasks.count ? (struct thread_list){ 0 } : process->threads;
    list_each(thread, &process->threads) {
        update_managed_stack(*thread);
        if (process->tasks.count && !(*thread)->carried)
            list_add(&process->tasks_arena, &process->parties, *thread);
    }
    list_each(item, &process->tasks) {
        struct thread *party = *item;
        if (!party->stack) {
            CLEANUP(thread_view_deinit) struct thread_view view = view_thread(party);
            party->stack = stack_table_add(&process->stacks, &view.frames);
        }
        update_managed_stack(party);
        list_add(&process->tasks_arena, &process->parties, party);
    }
}

void recognise_task_waits(struct process *process)
{
    list_each(item, &process->tasks) {
        struct thread *party = *item;
        const struct task *task = party->task;
        party->wait = (struct wait){ 0 };
        if (task->runtime->recognise_task &&
            !(task->carrier ? task->carrier->wait.resource != NULL : task->facts.runnable))
            task->runtime->recognise_task(party);
    }
}

void hand_waits_to_tasks(struct scene *scene)
{
    list_each(resource, &scene->resources) {
        list_each(waiter, &(*resource)->waiters) {
            struct thread *task = (*waiter)->carried;
            if (task) {
                task->wait = (*waiter)->wait;
                *waiter = task;
            }
        }
    }
}

bool party_is_unchanged(const struct thread *party, const struct memory *fresh)
{
    /* No kernel counter vouches for a parked task, so its runtime must. */
    if (party->task && !party->task->carrier && !party->task->runtime->is_unchanged)
        return false;
    each_runtime_with(is_unchanged, runtime, party->process)
        if ((!party->task || party->task->runtime == runtime) &&
            !runtime->is_unchanged(party, fresh))
            return false;
    return true;
}
