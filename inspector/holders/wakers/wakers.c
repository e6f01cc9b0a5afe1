/* Chooses whom to walk, remembers the answers from look to look, and records them as wakers. */
#include "inspector/holders/wakers/wakers.h"

#include "base/clock.h"
#include "inspector/holders/wakers/pending_wake.h"
#include "inspector/holders/wakers/queued_task.h"
#include "inspector/model/resource.h"
#include "inspector/model/thread_stack.h"
#include "unwind/symbols/symbols.h"

enum {
    STEPS_PER_LOOK = 3 * 1000 * 1000,
    /* Where only the main thread's wait matters, as in many an idle server: a few milliseconds. */
    STEPS_FOR_MAIN = 20 * 1000,
    /* Threads with equal stacks may have different objects in hand, so a few of them are walked. */
    MOST_PER_STACK = 16,
    MOST_QUEUES_PER_STACK = 3,
    MOST_REMEMBERED = 4096,
};

static const int64_t time_per_look = SECOND;
static const uint32_t future_has_waiter = 0x80000000;

/* Answers hold while the same objects are awaited, and the thread in question has not moved. */
struct wake_memo {
    struct arena arena;
    uint64_t awaited_digest;
    struct map answers;
};

enum question { ASK_PENDING, ASK_ROOM, ASK_OWN_QUEUE, ASK_SAME_LOOP };

struct answer {
    struct pending_wakes pending;
    struct queue_run run;
    bool waits_for_room;
};

struct process_search {
    struct wake_search walks;
    struct arena *arena;         /* the scene's */
    struct thread_list sleepers; /* the waiters for what is `awaited` */
    struct map walks_by_stack;
    struct LIST_OF(struct resource *) queued;
    bool cut_short; /* a thread was not walked that might be a waker */
    bool unseen_feeder; /* a thread waits for input, and would then run code that we cannot find */
};

static void forget_memo(void *object)
{
    struct process *process = object;

    arena_deinit(&process->wake_memo->arena);
    process->wake_memo = NULL;
}

static void open_memo(struct process_search *search, uint64_t awaited_digest)
{
    struct process *process = search->walks.process;

    /* It lasts as long as the decoded code. */
    if (!process->wake_memo) {
        process->wake_memo = arena_new(&process->code.arena, struct wake_memo);
        arena_defer(&process->code.arena, forget_memo, process);
    }

    struct wake_memo *memo = process->wake_memo;
    if (memo->awaited_digest != awaited_digest || memo->answers.count > MOST_REMEMBERED) {
        arena_deinit(&memo->arena);
        *memo = (struct wake_memo){ .awaited_digest = awaited_digest };
    }
    search->walks.arena = &memo->arena;
}

static bool is_parked(const struct thread *thread)
{
    return thread->wait.resource && !thread->wait.timed && !thread->snapshot->running &&
           thread->progress.activity == ACTIVITY_STILL;
}

/* `loop` and `frame` are for ASK_SAME_LOOP. A thread that keeps moving is asked only once. */
static struct answer ask(struct process_search *search, enum question question,
                         const struct thread *thread, const struct worker_loop *loop, size_t frame)
{
    struct wake_search *walks = &search->walks;
    struct map *answers = &walks->process->wake_memo->answers;
    uint64_t key = hash_word(hash_word(question, thread->tid), loop ? loop->stack->hash : 0);

    key = hash_word(key, thread_has_registers(thread->snapshot, walks->process->arch));
    key = hash_word(key, is_parked(thread) ? thread->reading + 1 : 0);
    const struct answer *known = map_get(answers, key);
    struct answer answer = { 0 };
    if (known)
        return *known;
    if (!search_may_go_on(walks)) {
        search->cut_short = true;
        return answer;
    }
    if (question == ASK_PENDING)
        answer.pending = find_pending_wakes(walks, thread);
    else if (question == ASK_ROOM)
        answer.waits_for_room = waits_for_room(walks, thread);
    else if (loop)
        answer.run = run_same_loop(walks, thread, frame, loop);
    else
        answer.run = find_own_queue(walks, thread);
    map_put(walks->arena, answers, key, arena_copy(walks->arena, &answer, sizeof answer));
    return answer;
}

/* Counts one more thread with this key, and says whether it is among the first `most`. */
static bool is_among_first(struct process_search *search, enum question question, uint64_t key,
                           size_t most)
{
    size_t *count = map_get(&search->walks_by_stack, hash_word(question, key));

    if (!count) {
        count = arena_new(search->arena, size_t);
        map_put(search->arena, &search->walks_by_stack, hash_word(question, key), count);
    }
    return ++*count <= most;
}

static uint64_t stack_and_wait(const struct thread *thread)
{
    return hash_word(thread->stack->hash, (uintptr_t)thread->wait.resource);
}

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
        digest = hash_word(digest, key);
    }
    return digest;
}

static bool awaits_future(const struct thread *thread)
{
    return thread->wait.resource->kind == WAIT_FUTEX &&
           (uint32_t)thread->snapshot->call.args[2] == future_has_waiter;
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
            (resource->kind == WAIT_CONDVAR && resource->waiters.count < search->sleepers.count &&
             is_among_first(search, ASK_ROOM, stack_and_wait(thread), 1) &&
             is_among_first(search, ASK_ROOM, thread->stack->hash, MOST_PER_STACK) &&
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
                (is_native(thread) && ask(search, ASK_PENDING, thread, NULL, 0).pending.wakes.count))
                return true;
        }
    }
    return false;
}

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

static void find_queued_tasks(struct process_search *search)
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

static bool is_shutting_down(const struct thread *thread)
{
    return thread_has_frame(thread, SITUATION_DEPTH,
                            "*::~* *stop* *Stop* *shutdown* *Shutdown* *close* *Close* *destroy* "
"*_free* *fini* *drop* *exit*");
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
        if (resource->waiters.items[0] != *thread || resource->analysis.queued_behind.count)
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
    else if (first->tid == first->process->snapshot->pid)
        record_all_wakes(search, STEPS_FOR_MAIN);
    list_each(resource, &search->queued)
        (*resource)->analysis.wakers_doubted |= search->cut_short;
    if (search->unseen_feeder || search->cut_short)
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
