/* concurrent.futures: the thread that runs a Future's task, or the pool in whose queue that is. */
#include "inspector/runtimes/python/bytecode/memo.h"
#include "inspector/runtimes/python/locks/private.h"

static const char futures_file[] = "*/concurrent/futures/_base.py";
static const char pool_file[] = "*/concurrent/futures/thread.py";

struct pool {
    struct thread_list workers;
    uint64_t most_workers;
};

/* Where a Future's task is: one of `runner` and `pool` is set. */
struct task_place {
    const struct thread *runner;
    size_t frame;
    const struct pool *pool;
};

/* A SimpleQueue has a list after its lock and a flag. From 3.13 it has a ring, after one flag. */
static struct python_objects queued_items(struct python *python, uint64_t queue)
{
    enum { MOST_ITEMS = 100 * 1000, LIST_FIELD = 16, RING_FIELD = 8 };
    uint64_t fields = queue + python->layout->object_size;
    struct python_objects items = { 0 };
    struct {
        uint64_t put, get, items, capacity, count;
    } ring;

    if (!python_is(python, queue, SIMPLE_QUEUE))
        return items;
    if (python->layout->minor < 13)
        return python_elements(python, python_word(python, fields + LIST_FIELD));
    if (memory_read(python->memory, fields + RING_FIELD, &ring, sizeof ring) &&
        ring.count <= ring.capacity)
        for (uint64_t i = 0; i < ring.count && i < MOST_ITEMS; i++)
            list_add(python->arena, &items,
                     python_word(python, ring.items + 8 * ((ring.get + i) % ring.capacity)));
    return items;
}

static void place_task(struct python *python, struct map *places, uint64_t work_item,
                       struct task_place place)
{
    uint64_t future = python_attribute(python, work_item, "future");

    if (future)
        map_put(python->arena, places, future, arena_copy(python->arena, &place, sizeof place));
}

static void add_worker(struct python *python, struct map *places, struct map *pools,
                       struct thread *worker, const struct python_frame *loop)
{
    uint64_t queue = python_frame_local(python, loop, "work_queue");
    struct pool *pool = map_get(pools, queue);

    if (!pool) {
        uint64_t executor =
            python_referent(python, python_frame_local(python, loop, "executor_reference"));
        struct python_objects queued = queued_items(python, queue);
        pool = arena_new(python->arena, struct pool);
        map_put(python->arena, pools, queue, pool);
        python_int(python, python_attribute(python, executor, "_max_workers"), &pool->most_workers);
        list_each(item, &queued)
            place_task(python, places, *item, (struct task_place){ .pool = pool });
    }
    list_add(python->arena, &pool->workers, worker);
}

/* By Future. */
static const struct map *index_tasks(const struct process *process)
{
    struct python *python = process_python(process);
    struct map *places = python_recall(python, pool_file, 0), pools = { 0 };

    if (places)
        return places;
    places = arena_new(python->arena, struct map);
    python_remember(python, pool_file, 0, places);
    list_each(thread, &process->threads) {
        struct python_frames frames = party_python_frames(*thread);
        /* A forked child has its parent's outer frames too, so only the innermost loop counts. */
        for (size_t i = 0; i < frames.count; i++) {
            if (!frame_is(&frames, i, pool_file, "_worker"))
                continue;
            add_worker(python, places, &pools, *thread, &frames.items[i]);
            if (i && frame_is(&frames, i - 1, pool_file, "run"))
                place_task(python, places, frame_self(python, &frames.items[i - 1]),
                           (struct task_place){ .runner = *thread, .frame = i - 1 });
            break;
        }
    }
    return places;
}

static void add_task(struct resource *resource, const struct task_place *place)
{
    if (place->runner) {
        list_add(&resource->process->scene->arena, &resource->analysis.wakers,
                 inferred_holder(place->runner, "runs one of the tasks"));
    } else if (!resource->analysis.queued_behind.count) {
        resource_queue_behind(resource, &place->pool->workers, (struct source_site){ 0 });
        /* The next submit() would start another worker. */
        resource->analysis.wakers_doubted |= place->pool->workers.count < place->pool->most_workers;
    } else if (resource->analysis.queued_behind.items != place->pool->workers.items) {
        resource->analysis.wakers_doubted = true;
    }
}

void add_future_runners(struct resource *resource, uint64_t future)
{
    const struct task_place *place = map_get(index_tasks(resource->process), future);

    if (place && place->runner)
        resource_add_holder(resource, frame_holder(place->runner, place->frame, "runs its task",
                                                   (struct source_site){ 0 }));
    else if (place)
        list_each(worker, &place->pool->workers)
            resource_add_holder(resource, inferred_holder(*worker, "its pool has the task queued"));
}

static bool any_may_serve(const struct resource *resource, const struct holder_list *runners)
{
    list_each(runner, runners) {
        const struct thread *thread = holder_party(resource->process->scene, runner);
        if (thread && may_serve(thread))
            return true;
    }
    return false;
}

/* A program may hand its serving loops to a pool, and then wait for them for as long as it lives.
 */
static void mark_unless_serving(struct resource *resource)
{
    if (any_may_serve(resource, &resource->analysis.holders) ||
        (!resource->analysis.queued_behind.count &&
         any_may_serve(resource, &resource->analysis.wakers)))
        unmark_waiters(resource);
    else if (!resource->analysis.holders.count && !resource->analysis.wakers.count)
        unmark_if_pool_works(resource);
}

static void wait_for_one(const struct sleeper *sleeper, uint64_t future)
{
    const struct task_place *place = map_get(index_tasks(sleeper->thread->process), future);
    bool running = place && place->runner;
    struct resource *resource =
        wait_for_object(sleeper->thread, running ? WAIT_JOIN : WAIT_CONDVAR, future, "Future");

    sleeper->thread->wait.purpose = AWAITS_RESULT;
    if (!resource)
        return;
    resource->analysis.never_idle = true;
    resource->conclude = mark_unless_serving;
    resource->detail = running ? "running" : place ? "queued" : NULL;
    resource->hint =
        running ? "do not wait for a task while holding what it needs in order to finish" : NULL;
    if (running)
        add_future_runners(resource, future);
    else if (place)
        add_task(resource, place);
    else
        add_wakers(resource, future, "set_result set_exception", "would complete it");
}

static void wait_for_several(const struct sleeper *sleeper, const struct python_frame *frame)
{
    struct python *python = sleeper->python;
    struct thread *thread = sleeper->thread;
    uint64_t unfinished = python_frame_local(python, frame, "pending")
                              ?: python_frame_local(python, frame, "not_done");
    struct python_objects futures = python_elements(python, unfinished);
    struct resource *resource = wait_for(thread, WAIT_CONDVAR, frame->address);

    /* gunicorn's threaded worker polls its futures so. */
    if (!thread->wait.timed)
        thread->wait.purpose = AWAITS_RESULT;
    if (!resource)
        return;
    resource->description = "a set of Futures";
    resource->analysis.never_idle = true;
    resource->conclude = mark_unless_serving;
    list_each(future, &futures) {
        const struct task_place *place = map_get(index_tasks(thread->process), *future);
        const char *state = python_string(python, python_attribute(python, *future, "_state"));
        if (place)
            add_task(resource, place);
        else if (!string_matches(state, "FINISHED CANCELLED*"))
            resource->analysis.wakers_doubted = true;
    }
}

bool recognise_future(const struct sleeper *sleeper, size_t caller)
{
    if (frame_is(&sleeper->frames, caller, futures_file, "result exception"))
        wait_for_one(sleeper, frame_self(sleeper->python, &sleeper->frames.items[caller]));
    else if (frame_is(&sleeper->frames, caller, futures_file, "wait as_completed"))
        wait_for_several(sleeper, &sleeper->frames.items[caller]);
    else
        return false;
    return true;
}
