/* What the files of this folder share. */
#pragma once

#include "base/strings.h"
#include "inspector/model/tasks.h"
#include "inspector/runtimes/python/asyncio/asyncio.h"
#include "inspector/runtimes/python/objects/process.h"

struct event_loop {
    uint64_t address;
    struct thread *thread;
    bool polls;      /* it is not in a task or a callback */
    bool is_cut_off; /* it has no timer, and no thread, process or handler can give it work */
};

struct async_hold {
    uint64_t lock; /* or semaphore */
    struct async_task *task;
    size_t frame;
    struct source_site site;
};
struct async_holds LIST_OF(struct async_hold);

/* The futures whose end a task waits for. */
struct awaited_futures {
    struct python_objects futures;
    const char *what; /* null for a single one */
    bool needs_all;
    bool cancels; /* cancelling the task cancels them */
};

struct async_task {
    uint64_t address, coroutine, name;
    uint64_t waiter;               /* the future that it waits for, or 0 if it can run */
    const struct event_loop *loop; /* null if no thread runs it */
    struct python_frames frames;   /* its chain of awaits, innermost first */
    uint64_t digest;               /* of `waiter` and `frames` */
    bool running;

    struct thread *party;
    uint64_t object; /* the asyncio lock, queue or the like that it waits on, or 0 */
    struct awaited_futures awaited;
    uint64_t executor_future; /* see wrapped_future */
    bool timed;
    struct async_holds holds;
};

/* What is known of a process's tasks in one look. */
struct asyncio {
    struct python *python;
    struct LIST_OF(struct async_task *) tasks;
    struct LIST_OF(struct event_loop *) loops;
    struct map by_address, loops_by_address;
    bool complete; /* no limit has cut the list short */

    bool surveyed;          /* these are known, and so are each task's `timed` and `holds`: */
    struct map holds_of;    /* struct async_holds, by lock */
    struct map passed_over; /* the locks that some task releases without having acquired them */
};

/* The part of a task that is in its own object and coroutines. False if it has finished. */
bool read_task(struct python *python, uint64_t address, struct async_task *ret, uint64_t *loop_ret);
/* Those of one interpreter, finished ones too. */
struct python_objects find_task_objects(struct python *python, uint64_t interpreter);
bool future_is_awaited(struct python *python, uint64_t future);
/* The concurrent Future that this one stands for, as after run_in_executor; or 0. */
uint64_t wrapped_future(struct python *python, uint64_t future);

/* Null if it is no asyncio task. `asyncio_ret` gets its process's. */
struct async_task *task_of_party(const struct thread *party, struct asyncio **asyncio_ret);
/* Fills in `object`, `awaited` and `executor_future`. */
void find_awaited(struct python *python, struct async_task *task);
/* The loop's TimerHandles, up to a limit. A cancelled one has neither callback nor arguments. */
struct python_objects loop_timers(struct python *python, const struct event_loop *loop);
void mark_timed_tasks(struct asyncio *asyncio);
void find_async_holds(struct asyncio *asyncio);

/* Whether the task has that frame, and it fits both lists of patterns; see string_matches. */
static inline bool task_is_in(const struct async_task *task, size_t index, const char *files,
                              const char *functions)
{
    return index < task->frames.count &&
           string_matches(task->frames.items[index].code->name, functions) &&
           string_matches(task->frames.items[index].code->file, files);
}

static inline bool python_is_set(struct python *python, uint64_t object)
{
    return object && !python_is(python, object, "NoneType");
}
