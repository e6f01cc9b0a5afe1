/*
 * Lists asyncio's tasks. The one that is running does not take its thread's place as a party, since
 * a threading.Lock or a pipe is the thread's whichever task uses it. It waits for that thread.
 */
#include <inttypes.h>
#include <stdio.h>

#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/locks/locks.h"
#include "inspector/waits/call_class.h"
#include "inspector/waits/families.h"

enum { MOST_TASKS = 200000 };

static struct python_process *state_of(const struct process *process)
{
    return process_runtime(process, &python_runtime)->state;
}

/* A loop that is not written in Python, such as uvloop, shows only as the frame that started it. */
static uint64_t loop_of_frame(struct python *python, const struct python_frame *frame)
{
    const struct python_code *code = frame->code;

    if (string_is(code->name, "_run_once"))
        return python_frame_local(python, frame, "self");
    if (!string_is(code->name, "run") || !string_ends_with(code->file, "/asyncio/runners.py"))
        return 0;
    return python_frame_local(python, frame, "loop")
               ?: python_attribute(python, python_frame_local(python, frame, "self"), "_loop");
}

static void find_loop(struct asyncio *asyncio, struct thread *thread)
{
    struct python *python = asyncio->python;
    struct python_frames frames = party_python_frames(thread);
    uint64_t address = 0;
    size_t index = 0;

    while (index < frames.count && !(address = loop_of_frame(python, &frames.items[index])))
        index++;

    bool polls = !index || (index == 1 && string_is(frames.items[0].code->name, "select"));
    /* The child of a fork in a task or a callback has the parent's loop, and never returns to it.
     */
    if (!address || (!polls && thread->process->snapshot->forked_without_exec))
        return;

    struct event_loop *loop = arena_new(python->arena, struct event_loop);
    *loop = (struct event_loop){ .address = address, .thread = thread, .polls = polls };
    list_add(python->arena, &asyncio->loops, loop);
    map_put(python->arena, &asyncio->loops_by_address, address, loop);
}

/*
 * A loop always watches a socket pair of its own, through which signals and threads wake it. With
 * nothing else to watch it is idle, and does not wait for itself: its tasks tell whether it hangs.
 */
bool asyncio_recognise_idle_loop(struct thread *thread)
{
    struct python_frames frames = party_python_frames(thread);
    const struct process *process = thread->process;

    if (classify_call(thread->snapshot->call.kind) != CLASS_POLL || frames.count < 2 ||
        !string_is(frames.items[0].code->name, "select") ||
        !string_is(frames.items[1].code->name, "_run_once"))
        return false;
    recognise_poll(thread);

    struct resource *events = thread->wait.resource;
    list_each(holder, &events->analysis.holders)
        if (holder->pid != process->snapshot->pid)
            return true;
    events->analysis.holders.count = 0;
    events->analysis.unknown_party = true;

    struct python *python = process_python(process);
    uint64_t selector = python_frame_local(python, frames.items, "self");
    if (thread->wait.timed ||
        python_dict_items(python, python_attribute(python, selector, "_fd_to_key")).count != 1)
        return true;
    events->description = "work for its event loop";

    const struct asyncio *asyncio = state_of(process)->asyncio;
    if (asyncio && process->threads.count == 1 && !catches_own_signals(process))
        list_each(loop, &asyncio->loops)
            (*loop)->is_cut_off = true;
    return true;
}

/* What a running coroutine has called is on its thread's stack. */
static void take_frames_of_thread(struct async_task *task)
{
    struct python_frames frames = party_python_frames(task->loop->thread);

    for (size_t i = 0; i < frames.count && task->frames.count == 1; i++)
        if (frames.items[i].address == task->frames.items[0].address)
            task->frames = (struct python_frames){ frames.items, i + 1, i + 1 };
}

static void read_tasks(struct asyncio *asyncio, const struct python_objects *objects)
{
    struct python *python = asyncio->python;
    /* The rest is for the threads' locks. */
    size_t reserve = python->budget / 4;
    struct async_task read;
    uint64_t loop;

    list_each(object, objects) {
        asyncio->complete = python->budget > reserve && asyncio->tasks.count < MOST_TASKS;
        if (!asyncio->complete)
            return;
        if (map_get(&asyncio->by_address, *object) || !read_task(python, *object, &read, &loop))
            continue;
        struct async_task *task = arena_copy(python->arena, &read, sizeof read);
        task->loop = map_get(&asyncio->loops_by_address, loop);
        if (task->running && task->loop)
            take_frames_of_thread(task);
        else
            find_awaited(python, task);
        list_add(python->arena, &asyncio->tasks, task);
        map_put(python->arena, &asyncio->by_address, task->address, task);
    }
}

/* asyncio gives tasks no ids. Each keeps the small number that it had in the previous look. */
static struct map earlier_facts(const struct process *process, struct arena *arena)
{
    struct map by_address = { 0 };

    for (size_t id = 1, left = process->earlier_tasks.count; left && id <= (size_t)2 * MOST_TASKS;
         id++) {
        const struct thread *party = map_get(&process->earlier_tasks, id);
        left -= party != NULL;
        if (party && party->task->runtime == &python_runtime)
            map_put(arena, &by_address, party->task->facts.address, &party->task->facts);
    }
    return by_address;
}

/*
 * A task that reads in a loop comes back to the same place, often with a new future at the same
 * address. So it may have run whenever its thread has. One that waits for a lock or for other tasks
 * gets its progress from those.
 */
static uint64_t progress_digest(const struct async_task *task)
{
    bool has_holders = task->awaited.futures.count || task_is_in(task, 0, "*/locks.py", "acquire");

    return !task->loop || (task->waiter && has_holders)
               ? task->digest
               : hash_word(task->digest, task->loop->thread->snapshot->reading);
}

static void add_party(struct process *process, struct async_task *task, int64_t id)
{
    struct python *python = process_python(process);
    const struct event_loop *loop = task->loop;
    const char *name = python_string(python, task->name);
    char numbered[32];
    uint64_t number;

    /* From 3.12 a default name is kept as its number until it is asked for. */
    if (!name && python_int(python, task->name, &number)) {
        snprintf(numbered, sizeof numbered, "Task-%" PRIu64, number);
        name = numbered;
    }
    python_set_task_frames(process, task->address, task->frames);
    process_add_task(
        process, &python_runtime,
        &(struct task_facts){
            .id = id,
            .name = name ?: "Task",
            .address = task->address,
            .runnable = !task->waiter && loop && (loop->polls || loop->thread->snapshot->running),
            .needs_its_thread = true,
            .digest = progress_digest(task),
        });
    task->party = map_get(&process->by_task_id, id);
}

void asyncio_list_tasks(struct process *process)
{
    struct python *python = process_python(process);
    struct python_objects objects = { 0 };

    if (!python)
        return;

    struct python_objects interpreters = python_interpreters(python);
    list_each(interpreter, &interpreters) {
        struct python_objects own = find_task_objects(python, *interpreter);
        list_each(object, &own)
            list_add(python->arena, &objects, *object);
    }
    if (!objects.count)
        return;

    struct asyncio *asyncio = state_of(process)->asyncio = arena_new(python->arena, struct asyncio);
    asyncio->python = python;
    list_each(thread, &process->threads)
        find_loop(asyncio, *thread);
    read_tasks(asyncio, &objects);

    struct map earlier = earlier_facts(process, python->arena);
    int64_t unused = 0;
    list_each(task, &asyncio->tasks) {
        const struct task_facts *before = map_get(&earlier, (*task)->address);
        while (!before && map_get(&process->earlier_tasks, ++unused))
            continue;
        add_party(process, *task, before ? before->id : unused);
    }
}

struct async_task *task_of_party(const struct thread *party, struct asyncio **asyncio_ret)
{
    *asyncio_ret = state_of(party->process)->asyncio;
    return party->task && party->task->runtime == &python_runtime && *asyncio_ret
               ? map_get(&(*asyncio_ret)->by_address, party->task->facts.address)
               : NULL;
}

bool asyncio_is_unchanged(const struct thread *party, const struct memory *fresh)
{
    enum { ONE_TASK_BUDGET = 1 << 20 };
    struct asyncio *asyncio;
    const struct async_task *task = task_of_party(party, &asyncio);

    if (!task)
        return !party->task;

    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python python = { .layout = asyncio->python->layout,
                             .memory = fresh,
                             .arena = &scratch,
                             .type_type = asyncio->python->type_type,
                             .budget = ONE_TASK_BUDGET };
    struct async_task now;
    uint64_t loop;
    return read_task(&python, task->address, &now, &loop) && now.digest == task->digest;
}
