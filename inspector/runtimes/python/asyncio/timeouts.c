/* Which tasks a timer will wake or cancel. A cycle through one of those is no deadlock. */
#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/bytecode/flow.h"
#include "inspector/runtimes/python/bytecode/with_blocks.h"

struct marking {
    struct asyncio *asyncio;
    struct map by_waiter;
    struct LIST_OF(struct async_task *) marked;
};

/* The object is a task, or the future that one waits for, or neither. */
static void mark(struct marking *marking, uint64_t object)
{
    struct async_task *task =
        map_get(&marking->asyncio->by_address, object) ?: map_get(&marking->by_waiter, object);

    if (task && !task->timed) {
        task->timed = true;
        list_add(marking->asyncio->python->arena, &marking->marked, task);
    }
}

/* Such as call_later(5, task.cancel), or the timer of a library's own kind of timeout. */
static void mark_targets_of_timers(struct marking *marking, const struct event_loop *loop)
{
    struct python *python = marking->asyncio->python;
    struct python_objects timers = loop_timers(python, loop);

    list_each(timer, &timers) {
        uint64_t self = python_method_self(python, python_attribute(python, *timer, "_callback"));
        struct python_objects arguments =
            python_elements(python, python_attribute(python, *timer, "_args"));
        mark(marking, self);
        mark(marking, python_attribute(python, self, "_task"));
        list_each(argument, &arguments)
            mark(marking, *argument);
    }
}

/* asyncio's, async_timeout's, aiohttp's and AnyIO's. */
static bool is_timeout(struct python *python, uint64_t manager)
{
    if (python_is(python, manager, "_GeneratorContextManager")) {
        struct python_frame frame;
        return python_generator_frame(python, python_attribute(python, manager, "gen"), &frame) &&
               string_matches(frame.code->name, "fail_after fail_at *timeout*");
    }
    if (python_is(python, manager, "CancelScope"))
        return python_is_set(python, python_attribute(python, manager, "_timeout_handle"));
    return python_is(python, manager, "*Timeout* timeout TimerContext") &&
           !python_is(python, python_attribute(python, manager, "_when"), "NoneType");
}

static bool has_own_timeout(struct python *python, const struct async_task *task)
{
    if (task_is_in(task, 0, "*/asyncio/tasks.py", "sleep"))
        return true;
    if (task_is_in(task, 0, "*/asyncio/tasks.py", "wait_for _wait") &&
        python_is_set(python, python_frame_local(python, task->frames.items, "timeout")))
        return true;
    list_each(frame, &task->frames) {
        struct python_withs withs = python_with_blocks(python, frame);
        list_each(with, &withs)
            if (is_timeout(python, with->manager))
                return true;
    }
    return false;
}

/* As after a sleep, or after asyncio.wait has timed out. */
static void mark_cancelled_next(struct marking *marking, const struct async_task *task,
                                const struct python_frame *frame)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python *python = marking->asyncio->python;
    struct python_bytecode *bytecode = python_bytecode(python, frame->code);
    const struct python_calls *calls = python_calls_named(python, bytecode, "cancel");

    if (!calls->count)
        return;

    const bool *ahead =
        python_reachable(bytecode, python_instruction_at(bytecode, frame->offset), &scratch);
    list_each(call, calls) {
        if (!ahead[call->at])
            continue;
        mark(marking, python_evaluate_callee(python, bytecode, call,
                                             &(struct python_scope){ .frame = frame })
                          .receiver);
        /* The receiver is often the variable of a loop over those that are not done. */
        list_each(future, &task->awaited.futures)
            mark(marking, *future);
    }
}

static void mark_cancelled_with(struct marking *marking, const struct async_task *task)
{
    struct python *python = marking->asyncio->python;

    if (task->awaited.cancels)
        list_each(future, &task->awaited.futures)
            mark(marking, *future);
    list_each(frame, &task->frames)
        mark_cancelled_next(marking, task, frame);
    /* The timeout of a sleep cancels nothing. */
    if (task_is_in(task, 0, "*/asyncio/tasks.py", "sleep"))
        return;
    list_each(frame, &task->frames) {
        struct python_withs withs = python_with_blocks(python, frame);
        list_each(with, &withs) {
            struct python_objects members =
                python_elements(python, python_attribute(python, with->manager, "_tasks"));
            list_each(member, &members)
                mark(marking, *member);
        }
    }
}

static bool may_raise_next(struct python *python, const struct python_frame *frame)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python_bytecode *bytecode = python_bytecode(python, frame->code);

    python_decode(python, bytecode);

    const bool *ahead =
        python_reachable(bytecode, python_instruction_at(bytecode, frame->offset), &scratch);
    for (size_t i = 0; i < bytecode->instructions.count; i++)
        if (ahead[i] && bytecode->instructions.items[i].operation == PY_RAISE)
            return true;
    return false;
}

/* A task that sleeps and then raises is a time limit for its gather or TaskGroup. */
static bool awaits_alarm_task(const struct asyncio *asyncio, const struct async_task *task)
{
    list_each(future, &task->awaited.futures) {
        const struct async_task *other = map_get(&asyncio->by_address, *future);
        if (other && other->frames.count > 1 &&
            task_is_in(other, 0, "*/asyncio/tasks.py", "sleep") &&
            may_raise_next(asyncio->python, &other->frames.items[1]))
            return true;
    }
    return false;
}

void mark_timed_tasks(struct asyncio *asyncio)
{
    struct marking marking = { .asyncio = asyncio };

    list_each(task, &asyncio->tasks) {
        if ((*task)->waiter)
            map_put(asyncio->python->arena, &marking.by_waiter, (*task)->waiter, *task);
        if (has_own_timeout(asyncio->python, *task) || awaits_alarm_task(asyncio, *task))
            mark(&marking, (*task)->address);
    }
    list_each(loop, &asyncio->loops)
        mark_targets_of_timers(&marking, *loop);
    for (size_t i = 0; i < marking.marked.count; i++)
        mark_cancelled_with(&marking, marking.marked.items[i]);
}
