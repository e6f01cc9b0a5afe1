#include "inspector/holders/wakers/pools.h"

#include "inspector/model/resource.h"
#include "unwind/symbols/symbols.h"

/* Pools share their code, so equal stacks may be of a few different pools. */
enum { MOST_QUEUES_PER_STACK = 3 };

static const struct pending_wake *find_wake(const struct process_search *search,
                                            const struct wake_list *wakes,
                                            const struct resource *resource)
{
    list_each(wake, wakes)
        if (resource && map_get(&search->walks.awaited, wake->key) == resource)
            return wake;
    return NULL;
}

static int find_frame_between(const struct stack *stack, uint64_t start, uint64_t end)
{
    for (size_t i = stack->count; i-- > 0;)
        if (stack->frames[i].code >= start && stack->frames[i].code < end)
            return (int)i;
    return NO_FRAME;
}

/*
 * Pools share their code, so a thread in the loop's function may serve another queue. It counts as
 * a worker of this one unless its own loop is seen to find other tasks, or none.
 */
static struct thread_list list_workers(struct process_search *search, const struct thread *first,
                                       const struct queue_run *run)
{
    const struct worker_loop loop = { first->stack, run->frame };
    struct thread_list workers = { 0 };
    uint64_t start = 0, end = UINT64_MAX;

    space_function_bounds(first->process->space, first->stack->frames[run->frame].code, &start,
                          &end);
    list_each(item, &first->process->threads) {
        struct thread *thread = *item;
        int frame = find_frame_between(thread->stack, start, end);
        /* A running thread's stack may be unknown, or cut short. */
        search->cut_short |= frame == NO_FRAME && thread->snapshot->running &&
                             !thread->stack->complete && !thread->helper;
        if (frame == NO_FRAME || !thread_is_alive(thread))
            continue;
        if (!find_wake(search, &run->wakes, thread->wait.resource)) {
            struct queue_run other = ask(search, ASK_SAME_LOOP, thread, &loop, frame).run;
            if (other.reached_queue && !find_wake(search, &other.wakes, first->wait.resource))
                continue;
        }
        list_add(search->arena, &workers, thread);
    }
    return workers;
}

/* A future has one promise, and an object on the waiter's stack was made for this one wait. */
static bool is_for_one_task(const struct resource *resource)
{
    const struct thread *waiter = resource->waiters.items[0];
    const struct process *process = resource->process;
    uint64_t sp = waiter->snapshot->registers.value[process->arch->stack_pointer];

    return awaits_future(waiter) ||
           (resource->address >= sp && space_mapping_at(process->space, sp) ==
                                           space_mapping_at(process->space, resource->address));
}

static void record_queue(struct process_search *search, const struct thread *first,
                         const struct queue_run *run)
{
    struct thread_list workers = list_workers(search, first, run);
    size_t earlier = search->queued.count;

    list_each(worker, &workers) {
        struct resource *resource = (*worker)->wait.resource;
        const struct pending_wake *wake = find_wake(search, &run->wakes, resource);
        if (!wake || resource->analysis.queued_behind.count)
            continue;
        resource_queue_behind(resource, &workers, (struct source_site){ .code = wake->site });
        list_add(search->arena, &search->queued, resource);
    }
    /* One object for all may be shared with the whole program, unlike one for each worker. */
    if (search->queued.count == earlier + 1)
        search->queued.items[earlier]->analysis.wakers_doubted =
            !is_for_one_task(search->queued.items[earlier]);
}

void find_queued_tasks(struct process_search *search)
{
    list_each(item, &search->sleepers) {
        const struct thread *thread = *item;
        if (thread->wait.resource->analysis.queued_behind.count ||
            !is_among_first(search, ASK_OWN_QUEUE, stack_and_wait(thread), 1) ||
            !is_among_first(search, ASK_OWN_QUEUE, thread->stack->hash, MOST_QUEUES_PER_STACK) ||
            !may_be_in_task(thread))
            continue;
        struct queue_run run = ask(search, ASK_OWN_QUEUE, thread, NULL, 0).run;
        if (run.wakes.count)
            record_queue(search, thread, &run);
    }
}
