/* Chooses whom to walk, and records what they would wake. */
#include "inspector/holders/wakers/wakers.h"

#include "base/clock.h"
#include "inspector/holders/wakers/pools.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_stack.h"

enum {
    STEPS_PER_LOOK = 3 * 1000 * 1000,
    /* Where only the main thread's wait matters, as in many an idle server: a few milliseconds. */
    STEPS_FOR_MAIN = 20 * 1000,
    /* Threads with equal stacks may have different objects in hand, so a few of them are walked. */
    MOST_PER_STACK = 16,
    MOST_ROOM_TESTS_PER_STACK = 2, /* equal stacks wait in the same way, so one more is a spare */
};

static const int64_t time_per_look = SECOND;

static bool is_native(const struct thread *thread)
{
    if (thread->helper || thread->managed || thread->carried || !thread_is_alive(thread))
        return false;
    for (size_t i = 0; i < thread->stack->count && i < WAIT_DEPTH; i++) {
        enum frame_kind kind =
            process_classify_frame(thread->process, thread_module(thread, i), NULL);
        if (kind != FRAME_LIBRARY)
            return kind != FRAME_INTERPRETER;
    }
    return thread->stack->count;
}

/* The key of what a thread would be woken by, or 0 if the walk cannot tell. */
static uint64_t awaited_key(const struct thread *thread)
{
    const struct resource *resource = thread->wait.resource;
    const struct system_call *call = &thread->snapshot->call;

    if (resource->analysis.holders.count || resource->analysis.wakers.count)
        return 0;
    if (resource->eventfds.count)
        return descriptor_key(resource->eventfds.items[0]);
    /* An eventfd is read 8 bytes at a time. That shows in a core too, which has no descriptors. */
    if (resource->kind == WAIT_IO && call->kind == CALL_READ && call->args[2] == sizeof(uint64_t))
        return descriptor_key((uint32_t)call->args[0]);
    return call->kind == CALL_FUTEX && resource->address &&
                   (wait_traits[resource->kind].awaits_wakeup || resource->kind == WAIT_BARRIER)
               ? call->args[0]
               : 0;
}

/* Returns a digest of what is awaited. A busy pool's workers, which sleep briefly, are left out. */
static uint64_t list_sleepers(struct process_search *search, const struct look_time *when)
{
    uint64_t digest = 0;

    list_each(item, &search->walks.process->threads) {
        struct thread *thread = *item;
        if (!is_parked(thread) ||
            (thread->progress.moves && when->now - thread->progress.since < when->watch / 4))
            continue;
        uint64_t key = awaited_key(thread);
        if (!key || !is_native(thread))
            continue;
        struct resource *resource = thread->wait.resource;
        list_add(search->arena, &search->sleepers, thread);
        map_put(search->arena, &search->walks.awaited, key, resource);
        if (resource->address)
            map_put(search->arena, &search->walks.awaited, resource->address, resource);
        list_each(number, &resource->eventfds)
            map_put(search->arena, &search->walks.awaited, descriptor_key(*number), resource);
        digest = hash_word(digest, key);
    }
    return digest;
}

/* The end of a scope's threads, and room in a bounded channel. */
static const char never_idle_waits[] = "std::thread::scoped::scope* std::sync::mp*c::*::send*";

static void mark_never_idle(struct process_search *search)
{
    list_each(item, &search->sleepers) {
        struct thread *thread = *item;
        struct resource *resource = thread->wait.resource;
        resource->analysis.never_idle |=
            awaits_future(thread) || thread_has_frame(thread, WAIT_DEPTH, never_idle_waits) ||
            (resource->kind == WAIT_CONDVAR && !process_ticks_while_hung(thread->process) &&
             resource->waiters.count < search->sleepers.count &&
             is_among_first(search, ASK_ROOM, stack_and_wait(thread), 1) &&
             is_among_first(search, ASK_ROOM, thread->stack->hash, MOST_ROOM_TESTS_PER_STACK) &&
             ask(search, ASK_ROOM, thread, NULL, 0).waits_for_room);
    }
}

/*
 * Not so in an idle server, whose sleepers wait for work and hold nobody up. Many a main thread
 * rests in a join, so that counts only if the joiner would go on to wake somebody.
 */
static bool any_wait_matters(struct process_search *search)
{
    struct map sleeping = { 0 };

    list_each(thread, &search->sleepers) {
        if ((*thread)->wait.resource->analysis.never_idle)
            return true;
        map_put(search->arena, &sleeping, (*thread)->tid, *thread);
    }
    list_each(item, &search->walks.process->threads) {
        const struct thread *thread = *item;
        if (!is_parked(thread))
            continue;
        list_each(holder, &thread->wait.resource->analysis.holders) {
            if (!map_get(&sleeping, holder->tid))
                continue;
            if (wait_kind_is_lock(thread->wait.resource->kind) ||
                (is_native(thread) &&
                 ask(search, ASK_PENDING, thread, NULL, 0).pending.wakes.count))
                return true;
        }
    }
    return false;
}

static const char *describe_obstacle(const struct thread *waker)
{
    if (!waker->wait.resource)
        return NULL;
    if (waker->wait.resource->kind == WAIT_JOIN)
        return "after its join";
    return wait_kind_is_lock(waker->wait.resource->kind) ? "once it has the lock that it waits for"
                                                         : "after its own wait";
}

static bool is_queue_worker(const struct resource *resource, const struct thread *thread)
{
    list_each(worker, &resource->analysis.queued_behind)
        if (*worker == thread)
            return true;
    return false;
}

static void record_wakes(struct process_search *search, const struct thread *thread)
{
    static const char *const actions[] = {
        [WAKE_SIGNALS] = "would signal it",    [WAKE_POSTS] = "would post it",
        [WAKE_ARRIVES] = "would arrive at it", [WAKE_WRITES] = "would write to it",
        [WAKE_WORD] = "would wake it",
    };
    struct pending_wakes pending = ask(search, ASK_PENDING, thread, NULL, 0).pending;

    search->unseen_feeder |=
        pending.incomplete && thread->wait.resource && thread->wait.resource->reads_input;
    list_each(wake, &pending.wakes) {
        struct resource *resource = map_get(&search->walks.awaited, wake->key);
        if (!resource || resource == thread->wait.resource || is_queue_worker(resource, thread))
            continue;
        /* A pool's destructor drops the queued tasks, but only once the workers have ended. */
        if (wake->after_join && resource->analysis.queued_behind.count)
            continue;
        struct holder waker = inferred_holder(thread, actions[wake->kind]);
        waker.site.code = wake->site;
        waker.aside = describe_obstacle(thread);
        list_add(search->arena, &resource->analysis.wakers, waker);
    }
}

/* `steps` limits the instructions, but a walk that has begun is finished. */
static void record_all_wakes(struct process_search *search, int64_t steps)
{
    int64_t floor = search->walks.budget.left - steps;

    list_each(item, &search->walks.process->threads) {
        const struct thread *thread = *item;
        const struct resource *awaited = thread->wait.resource;
        bool sleeps = awaited && wait_traits[awaited->kind].awaits_wakeup;
        /* Those that sleep on one object with one stack are a pool's idle workers, all alike. */
        if (!is_native(thread) ||
            (sleeps && !is_among_first(search, ASK_PENDING, stack_and_wait(thread), 1)) ||
            !is_among_first(search, ASK_PENDING, thread->stack->hash, MOST_PER_STACK))
            continue;
        if (search->walks.budget.left > floor)
            record_wakes(search, thread);
        else
            search->cut_short = true;
    }
}

/* Names are all there is to go by. One such as wait_for_shutdown says the opposite. */
static bool is_shutting_down(const struct thread *thread)
{
    return thread_has_frame(thread, SITUATION_DEPTH,
                            "*::~* *stop* *Stop* *shutdown* *Shutdown* *close* *Close* *destroy* "
                            "*_free* *fini* *drop* *exit*") &&
           !thread_has_frame(thread, SITUATION_DEPTH,
                             "*wait_for_* *WaitFor* *waitFor* *until_* *Until*");
}

/*
 * A healthy main thread may rest in a join of idle workers, and wake them as it cleans up, while
 * their work comes by a way that the walk could not follow.
 */
static void doubt_resting_joins(struct process_search *search)
{
    const struct scene *scene = search->walks.process->scene;

    list_each(thread, &search->sleepers) {
        struct resource *resource = (*thread)->wait.resource;
        if (resource->waiters.items[0] != *thread || resource->analysis.queued_behind.count ||
            !(search->unseen_feeder || search->cut_short || resource->serves_clients))
            continue;
        list_each(holder, &resource->analysis.wakers) {
            const struct thread *waker = holder_party(scene, holder);
            resource->analysis.wakers_doubted |= waker && waker->wait.resource &&
                                                 waker->wait.resource->kind == WAIT_JOIN &&
                                                 !is_shutting_down(waker);
        }
    }
}

static void search_process(struct process_search *search, const struct look_time *when)
{
    uint64_t digest = list_sleepers(search, when);

    if (!search->sleepers.count)
        return;
    open_memo(search, digest);
    mark_never_idle(search);
    find_queued_tasks(search);

    const struct thread *first = search->sleepers.items[0];
    if (search->queued.count || any_wait_matters(search))
        record_all_wakes(search, STEPS_PER_LOOK);
    else if (first->tid == first->process->snapshot->pid && !first->wait.resource->reads_input)
        record_all_wakes(search, STEPS_FOR_MAIN);
    list_each(resource, &search->queued)
        (*resource)->analysis.wakers_doubted |= search->cut_short;
    doubt_resting_joins(search);
}

void find_wakers(struct scene *scene, const struct look_time *when)
{
    struct step_budget budget = { STEPS_PER_LOOK };
    int64_t deadline = search_time() + time_per_look;

    list_each(process, &scene->processes) {
        struct process_search search = {
            .walks = { .process = *process, .budget = budget, .deadline = deadline },
            .arena = &scene->arena
        };
        if ((*process)->space)
            search_process(&search, when);
        budget = search.walks.budget;
    }
}
