/* What a task waits for. Any task may cancel it or release its lock, so all holders are inferred.
 */
#include "inspector/model/resource.h"
#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/locks/locks.h"

/* By the innermost frame, which is a method of the object. */
static const struct primitive {
    const char *types, *functions;
    enum wait_kind kind;
    const char *noun;
} primitives[] = {
    { "Lock", "acquire", WAIT_MUTEX, "asyncio lock" },
    { "Semaphore", "acquire", WAIT_SEMAPHORE, "asyncio semaphore" },
    { "Event", "wait", WAIT_CONDVAR, "asyncio event" },
    { "Condition", "wait", WAIT_CONDVAR, "asyncio condition" },
    { "Queue", "get put", WAIT_CHANNEL, "asyncio queue" },
};

static const struct primitive *primitive_of(struct python *python, const struct async_task *task)
{
    for (size_t i = 0; task->object && i < COUNT_OF(primitives); i++)
        if (python_is(python, task->object, primitives[i].types) &&
            task_is_in(task, 0, "*", primitives[i].functions))
            return &primitives[i];
    return NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static void add_futures(struct python *python, uint64_t future, int nesting,
                        struct awaited_futures *ret)
{
    enum { DEEPEST_NESTING = 4 };

    if (nesting == DEEPEST_NESTING || !python_is(python, future, "_GatheringFuture")) {
        list_add(python->arena, &ret->futures, future);
        return;
    }

    struct python_objects children =
        python_elements(python, python_attribute(python, future, "_children"));
    ret->what = "the tasks of asyncio.gather";
    list_each(child, &children)
        add_futures(python, *child, nesting + 1, ret);
}

void find_awaited(struct python *python, struct async_task *task)
{
    const struct python_frame *frame = task->frames.items;
    struct awaited_futures *awaited = &task->awaited;

    if (!task->waiter)
        return;
    awaited->needs_all = awaited->cancels = true;
    if (task_is_in(task, 0, "*/asyncio/locks.py */asyncio/queues.py", "*")) {
        task->object = python_frame_local(python, frame, "self");
    } else if (python_is(python, task->waiter, "_asyncio.Task Task _GatheringFuture")) {
        add_futures(python, task->waiter, 0, awaited);
    } else if (task_is_in(task, 0, "*/asyncio/tasks.py", "wait_for")) {
        add_futures(python, python_frame_local(python, frame, "fut"), 0, awaited);
    } else if (task_is_in(task, 0, "*/asyncio/taskgroups.py", "__aexit__ _aexit")) {
        uint64_t group = python_frame_local(python, frame, "self");
        awaited->futures = python_elements(python, python_attribute(python, group, "_tasks"));
        awaited->what = "the tasks of its TaskGroup";
    } else if (task_is_in(task, 0, "*/asyncio/tasks.py", "_wait")) {
        *awaited = (struct awaited_futures){
            .futures = python_elements(python, python_frame_local(python, frame, "fs")),
            .what = "the tasks of asyncio.wait",
            .needs_all =
                string_is(python_string(python, python_frame_local(python, frame, "return_when")),
                          "ALL_COMPLETED"),
        };
    } else {
        task->executor_future = wrapped_future(python, task->waiter);
    }
}

static void survey(struct asyncio *asyncio)
{
    if (asyncio->surveyed)
        return;
    asyncio->surveyed = true;
    mark_timed_tasks(asyncio);
    find_async_holds(asyncio);
    asyncio->complete &= asyncio->python->budget > 0;
}

static void add_lock_holders(struct asyncio *asyncio, struct resource *lock)
{
    struct python *python = asyncio->python;
    const struct async_holds *holds = map_get(&asyncio->holds_of, lock->address);
    bool is_mutex = lock->kind == WAIT_MUTEX;
    uint64_t state, slots;

    /* It is free while it is being handed to a waiter. */
    python_int(python, python_attribute(python, lock->address, is_mutex ? "_locked" : "_value"),
               &state);
    bool is_taken = is_mutex ? state : !state;
    bool has_others =
        holds &&
        python_int(python, python_attribute(python, lock->address, "_bound_value"), &slots) &&
        slots != holds->count;

    if (!holds || !is_taken || has_others || (is_mutex && holds->count > 1) ||
        map_get(&asyncio->passed_over, lock->address)) {
        lock->analysis.unknown_party = true;
        lock->analysis.holder_note = "any task may release it, and their frames do not show which";
        return;
    }
    list_each(hold, holds) {
        struct holder holder = inferred_holder(hold->task->party, "took it");
        holder.frame = (struct frame_reference){ REFERS_TO_MANAGED, hold->frame };
        holder.site = hold->site;
        resource_add_holder(lock, holder);
    }
}

static void wait_for_primitive(struct asyncio *asyncio, const struct async_task *task,
                               const struct primitive *primitive)
{
    struct resource *resource =
        wait_for_object(task->party, primitive->kind, task->object, primitive->noun);

    if (task_is_in(task, 0, "*", "get"))
        task->party->wait.purpose = AWAITS_WORK;
    if (!resource || !string_is(primitive->functions, "acquire"))
        return;
    if (task->loop && asyncio->complete)
        add_lock_holders(asyncio, resource);
    else
        resource->analysis.unknown_party = true;
}

static void wait_for_tasks(struct asyncio *asyncio, const struct async_task *task)
{
    const struct awaited_futures *awaited = &task->awaited;
    struct resource *resource = wait_for(task->party, WAIT_JOIN, task->waiter);

    if (!resource)
        return;
    resource->description = awaited->what ?: "the end of another task";
    resource->analysis.needs_all = awaited->needs_all;
    list_each(future, &awaited->futures) {
        const struct async_task *other = map_get(&asyncio->by_address, *future);
        if (other && task->loop && asyncio->complete)
            resource_add_holder(resource, inferred_holder(other->party, "it has not finished"));
        else if (!awaited->needs_all || future_is_awaited(asyncio->python, *future))
            resource->analysis.unknown_party = true;
    }
}

static void wait_for_executor(const struct async_task *task)
{
    struct resource *resource = wait_for(task->party, WAIT_JOIN, task->executor_future);

    if (!resource)
        return;
    resource->description = "a call in an executor";
    add_future_runners(resource, task->executor_future);
    resource->analysis.unknown_party = !resource->analysis.holders.count;
    list_each(holder, &resource->analysis.holders) {
        const struct wait *wait = &holder_party(resource->process->scene, holder)->wait;
        resource->reads_input |=
            wait->purpose == AWAITS_WORK || (wait->resource && wait->resource->reads_input);
    }
}

static void wait_for_loop(const struct async_task *task)
{
    struct resource *resource =
        wait_for(task->party, WAIT_JOIN, task->running ? task->address : task->loop->address);

    if (!resource)
        return;
    resource->description = task->running ? "a call that blocks its thread" : "its event loop";
    resource_add_holder(resource, proven_holder(task->loop->thread,
                                                task->running ? "it runs this task"
                                                              : "it is in a task or a callback"));
}

static void wait_for_other(const struct async_task *task)
{
    if (task_is_in(task, 0, "*/asyncio/tasks.py", "sleep")) {
        wait_simply(task->party, WAIT_SLEEP, "the end of asyncio.sleep");
    } else if (!task->loop) {
        wait_simply(task->party, WAIT_POLL, "an event loop that no thread runs");
    } else {
        bool reads = task_is_in(task, 0, "*", "_wait_for_data *recv* read* *accept");
        wait_simply(task->party, WAIT_POLL, reads ? "input" : "an asyncio future");
        task->party->wait.resource->reads_input = reads;
    }
}

void asyncio_recognise_task(struct thread *party)
{
    struct asyncio *asyncio;
    const struct async_task *task = task_of_party(party, &asyncio);

    if (!task)
        return;
    survey(asyncio);

    const struct primitive *primitive = primitive_of(asyncio->python, task);
    bool is_held_up = task->loop && !task->loop->polls && !task->loop->thread->snapshot->running;
    if (task->awaited.futures.count) {
        wait_for_tasks(asyncio, task);
    } else if (primitive && (!is_held_up || string_is(primitive->functions, "acquire"))) {
        wait_for_primitive(asyncio, task, primitive);
    } else if (is_held_up) {
        wait_for_loop(task);
        return;
    } else if (task->executor_future) {
        wait_for_executor(task);
    } else {
        wait_for_other(task);
    }
    party->wait.timed = task->timed;
    /* Event().wait() is how a program sleeps for ever on purpose. */
    bool parks = python_is(asyncio->python, task->object, "Event") &&
                 !task_is_in(task, 1, "*/asyncio/queues.py", "join");
    if (task->loop && task->loop->is_cut_off && !parks && !task->awaited.futures.count &&
        !party->wait.purpose)
        party->wait.purpose = AWAITS_RESULT;
}

void asyncio_list_holds(struct thread *party)
{
    struct asyncio *asyncio;
    const struct async_task *task = task_of_party(party, &asyncio);

    if (!task)
        return;
    survey(asyncio);
    list_each(hold, &task->holds)
        list_add(&party->process->scene->arena, &party->holds,
                 (struct hold){ .address = hold->lock,
                                .release = { REFERS_TO_MANAGED, hold->frame },
                                .taken_at = hold->site });
}
