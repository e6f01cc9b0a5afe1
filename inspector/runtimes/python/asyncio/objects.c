/* Where asyncio keeps its tasks, and what is in them. Only the C ones lack named attributes. */
#include <sys/param.h>

#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/bytecode/calls.h"

#define C_FUTURE "_asyncio.Future"
#define C_TASK "_asyncio.Task"

/* After the header of a FutureObj; see Modules/_asynciomodule.c. */
enum { FUTURE_LOOP = 0, FUTURE_FIRST_CALLBACK = 8, FUTURE_OTHER_CALLBACKS = 24 };
enum { LARGEST_TASK = 256 };

/* From 3.14 each thread state has a ring of nodes, each of which is inside a C task. */
static void add_linked_tasks(struct python *python, uint64_t head, struct python_objects *ret)
{
    enum { NODE_COST = 32, PREVIOUS = 8 };
    uint64_t offset = 0;

    for (uint64_t previous = head, node = python_word(python, head);
         node != head && python_word(python, node + PREVIOUS) == previous &&
         python_spend(python, NODE_COST);
         previous = node, node = python_word(python, node)) {
        while (offset < LARGEST_TASK && !python_is(python, node - offset, C_TASK))
            offset += 8;
        if (offset == LARGEST_TASK)
            return;
        list_add(python->arena, ret, node - offset);
    }
}

struct python_objects find_task_objects(struct python *python, uint64_t interpreter)
{
    uint64_t module = python_module(python, interpreter, "asyncio.tasks");
    uint64_t weak_set = python_attribute(python, module, "_scheduled_tasks")
                            ?: python_attribute(python, module, "_all_tasks");
    struct python_objects references =
        python_elements(python, python_attribute(python, weak_set, "data"));
    struct python_objects tasks = { 0 };

    list_each(reference, &references)
        list_add(python->arena, &tasks, python_referent(python, *reference));
    if (module && python->layout->thread_tasks) {
        struct python_threads threads = python_threads(python);
        list_each(thread, &threads)
            if (thread->interpreter == interpreter)
                add_linked_tasks(python, thread->address + python->layout->thread_tasks, &tasks);
    }
    return tasks;
}

/* A future drops its callbacks when it finishes, and a task that awaits it is one of them. */
bool future_is_awaited(struct python *python, uint64_t future)
{
    uint64_t fields = future + python->layout->object_size;

    if (!python_is(python, future, C_FUTURE))
        return python_elements(python, python_attribute(python, future, "_callbacks")).count;
    return python_word(python, fields + FUTURE_FIRST_CALLBACK) ||
           python_elements(python, python_word(python, fields + FUTURE_OTHER_CALLBACKS)).count;
}

/* Its first callback passes a cancellation on; see _chain_future in asyncio/futures.py. */
uint64_t wrapped_future(struct python *python, uint64_t future)
{
    uint64_t callback =
        python_is(python, future, C_FUTURE)
            ? python_word(python, future + python->layout->object_size + FUTURE_FIRST_CALLBACK)
            : 0;
    struct python_objects closure = python_function_closure(python, callback);

    list_each(value, &closure)
        if (python_is(python, *value, "Future") && python_attribute(python, *value, "_condition"))
            return *value;
    return 0;
}

struct python_objects loop_timers(struct python *python, const struct event_loop *loop)
{
    /* They are in a heap, so these are about the earliest. */
    enum { MOST_TIMERS = 4096 };
    struct python_objects timers =
        python_elements(python, python_attribute(python, loop->address, "_scheduled"));

    timers.count = MIN(timers.count, MOST_TIMERS);
    return timers;
}

/* The fields of a future change even in patch releases. A task's own three follow them. */
static void read_c_task(struct python *python, struct async_task *task)
{
    enum { FIRST_POSSIBLE = 80 };
    uint64_t fields = task->address + python->layout->object_size;
    uint64_t end = task->address + MIN(python_basic_size(python, task->address), LARGEST_TASK);

    for (uint64_t at = fields + FIRST_POSSIBLE; at < end && !task->coroutine; at += 8) {
        uint64_t word = python_word(python, at);
        if (python_is(python, word, "coroutine generator *.coroutine async_generator_a*")) {
            task->waiter = python_word(python, at - 8);
            task->coroutine = word;
            task->name = python_word(python, at + 8);
        }
    }
}

/* These stand between an await and the generator that it drives, which is their first field. */
static uint64_t unwrap(struct python *python, uint64_t awaitable)
{
    for (int i = 0; i < 2 && python_is(python, awaitable,
                                       "async_generator_a* coroutine_wrapper anext_awaitable");
         i++)
        awaitable = python_word(python, awaitable + python->layout->object_size);
    return awaitable;
}

static void read_await_chain(struct python *python, struct async_task *task)
{
    enum { LONGEST = 256, FRAME_COST = 8 };
    struct python_frame chain[LONGEST];
    size_t count = 0;

    for (uint64_t at = task->coroutine; count < LONGEST && python_spend(python, FRAME_COST) &&
                                        python_generator_frame(python, at, &chain[count]);
         at = unwrap(python, python_generator_awaits(python, at)))
        count++;
    task->frames = (struct python_frames){ arena_array(python->arena, count, struct python_frame),
                                           count, count };
    task->digest = hash_word(0, task->waiter);
    for (size_t i = 0; i < count; i++) {
        task->frames.items[count - 1 - i] = chain[i];
        task->digest = hash_word(hash_word(task->digest, chain[i].address), chain[i].offset);
    }
}

bool read_task(struct python *python, uint64_t address, struct async_task *ret, uint64_t *loop_ret)
{
    *ret = (struct async_task){ .address = address };
    if (python_is(python, address, C_TASK)) {
        read_c_task(python, ret);
        *loop_ret = python_word(python, address + python->layout->object_size + FUTURE_LOOP);
    } else {
        ret->waiter = python_attribute(python, address, "_fut_waiter");
        ret->coroutine = python_attribute(python, address, "_coro");
        ret->name = python_attribute(python, address, "_name");
        *loop_ret = python_attribute(python, address, "_loop");
    }
    if (!future_is_awaited(python, ret->waiter))
        ret->waiter = 0;
    ret->coroutine = unwrap(python, ret->coroutine);
    ret->running = python_generator_is_running(python, ret->coroutine);
    read_await_chain(python, ret);
    /* A coroutine that Cython has compiled has no frames to show. */
    return ret->frames.count || ret->waiter;
}
