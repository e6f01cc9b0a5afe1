/* Which tasks have asyncio's locks and semaphores. Neither records that, so their frames tell. */
#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/bytecode/with_blocks.h"
#include "inspector/runtimes/python/locks/lock_calls.h"

/* A task's frame, or that of a generator which one of its `async with` statements has entered. */
struct place {
    struct asyncio *asyncio;
    struct async_task *task;
    size_t index; /* of the task's frame */
    const struct python_frame *frame;
    int entered_at; /* for a generator, the line of that statement; else 0 */
    struct python_bytecode *bytecode;
    struct lock_uses uses;
    int here;
};

/* The lock or semaphore that the object is or, as a Condition, has. A thread's has other fields. */
static uint64_t lock_of(struct python *python, uint64_t object)
{
    if (python_is(python, object, "Condition"))
        object = python_attribute(python, object, "_lock");
    return python_is(python, object, "Lock Semaphore") &&
                   python_attribute(python, object, "_waiters")
               ? object
               : 0;
}

/* Condition.wait() has released the lock, though the `async with` around it goes on. */
static bool is_given_up(const struct place *place, uint64_t lock)
{
    struct python *python = place->asyncio->python;
    const struct async_task *task = place->task;

    for (size_t i = 0; i <= place->index; i++)
        if (task_is_in(task, i, "*/asyncio/locks.py", "wait") &&
            lock_of(python, python_frame_local(python, &task->frames.items[i], "self")) == lock)
            return true;
    return false;
}

static void add_hold(const struct place *place, uint64_t lock, int line)
{
    struct asyncio *asyncio = place->asyncio;
    struct arena *arena = asyncio->python->arena;
    const struct python_code *code = place->task->frames.items[place->index].code;
    struct async_hold hold = { lock, place->task, place->index,
                               (struct source_site){ .function = code->name,
                                                     .file = code->file,
                                                     .line = place->entered_at ?: line } };

    if (is_given_up(place, lock))
        return;

    struct async_holds *holds =
        map_get(&asyncio->holds_of, lock) ?: arena_new(arena, struct async_holds);
    list_add(arena, holds, hold);
    map_put(arena, &asyncio->holds_of, lock, holds);
    list_add(arena, &place->task->holds, hold);
}

static uint64_t async_lock_of(struct python *python, struct python_callee callee)
{
    return lock_of(python, callee.receiver);
}

/* In `await wait_for(lock.acquire(), 5)`, the call only makes an argument. */
static bool is_awaited_at_once(const struct place *place, const struct python_call *call)
{
    return call->next != NO_INSTRUCTION &&
           place->bytecode->instructions.items[call->next].operation == PY_OTHER;
}

/* After `await lock.acquire()`, with a release yet to come. */
static void examine_calls(const struct place *place, const struct lock_use *use)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct python *python = place->asyncio->python;
    const bool *ahead = python_reachable(place->bytecode, place->here, &scratch);
    const struct python_call *acquire = NULL;
    uint64_t lock = use->lock;
    bool will_release = false;

    list_each(item, &use->calls) {
        if (item->releases)
            will_release |= ahead[item->call->at];
        else if (!is_awaited_at_once(place, item->call))
            return;
        else if (!acquire || item->call->at < place->here)
            acquire = item->call;
    }
    if (!will_release)
        return;
    if (!acquire) {
        map_put(python->arena, &place->asyncio->passed_over, lock, place->task);
        return;
    }
    /* A frame that still awaits its acquire has passed that call too. */
    if ((place->task->object == lock && place->index == 1) ||
        python_may_keep_lock(place->bytecode, &use->calls, place->here) ||
        python_lock_states(place->bytecode, &use->calls, 0, LOCK_UNTOUCHED, place->here) !=
            LOCK_ACQUIRED)
        return;
    list_each(hold, &place->task->holds)
        if (hold->lock == lock && hold->frame == place->index)
            return;
    add_hold(place, lock,
             python_code_line(python, place->frame->code,
                              place->bytecode->instructions.items[acquire->at].offset));
}

/* The body may have released the lock itself. In code that we cannot follow, assume so. */
static bool still_has(const struct place *place, const struct python_with *with, uint64_t lock)
{
    if (place->here == NO_INSTRUCTION) {
        list_each(name, &place->bytecode->names)
            if (string_is(*name, "release"))
                return false;
        return true;
    }
    list_each(use, &place->uses)
        if (use->lock == lock)
            return python_lock_states(place->bytecode, &use->calls,
                                      python_instruction_at(place->bytecode, with->body),
                                      LOCK_ACQUIRED, place->here) == LOCK_ACQUIRED;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): `nesting` bounds it */
static void examine_frame(struct place place, int nesting)
{
    enum { DEEPEST_NESTING = 3 };
    struct python *python = place.asyncio->python;
    struct python_withs withs = python_with_blocks(python, place.frame);
    struct python_frame generator;

    place.bytecode = python_bytecode(python, place.frame->code);
    place.uses = frame_lock_uses(python, place.frame, async_lock_of);
    place.here = python_instruction_at(place.bytecode, place.frame->offset);
    list_each(with, &withs) {
        uint64_t lock = lock_of(python, with->manager);
        if (lock && still_has(&place, with, lock))
            add_hold(&place, lock, with->line);
        if (nesting < DEEPEST_NESTING &&
            python_is(python, with->manager, "_AsyncGeneratorContextManager") &&
            python_generator_frame(python, python_attribute(python, with->manager, "gen"),
                                   &generator)) {
            struct place inner = place;
            inner.frame = &generator;
            inner.entered_at = place.entered_at ?: with->line;
            examine_frame(inner, nesting + 1);
        }
    }
    if (place.here != NO_INSTRUCTION)
        list_each(use, &place.uses)
            examine_calls(&place, use);
}

static void examine_timers(struct asyncio *asyncio, struct event_loop *loop)
{
    struct python *python = asyncio->python;
    struct python_objects timers = loop_timers(python, loop);

    list_each(timer, &timers) {
        uint64_t lock =
            lock_released_by(python, python_attribute(python, *timer, "_callback"), async_lock_of);
        if (lock)
            map_put(python->arena, &asyncio->passed_over, lock, loop);
    }
}

void find_async_holds(struct asyncio *asyncio)
{
    list_each(loop, &asyncio->loops)
        examine_timers(asyncio, *loop);
    list_each(task, &asyncio->tasks)
        for (size_t i = 0; i < (*task)->frames.count; i++)
            if (!task_is_in(*task, i, "*/asyncio/locks.py", "*"))
                examine_frame((struct place){ .asyncio = asyncio,
                                              .task = *task,
                                              .index = i,
                                              .frame = &(*task)->frames.items[i] },
                              0);
}
