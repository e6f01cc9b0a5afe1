/* Walks goroutines' frames and deferred calls, for the locks that they hold and whom they wake. */
#include <sys/param.h>

#include "inspector/model/resource.h"
#include "inspector/runtimes/go/waits/future.h"
#include "inspector/runtimes/go/waits/look.h"
#include "inspector/runtimes/go/waits/past.h"

enum {
    STEPS_PER_LOOK = 2 * 1000 * 1000,
    MOST_FRAMES = 256,
    /* Goroutines with one stack mostly do the same, so few are walked unless that finds something.
     */
    SAMPLE = 3,
    FRUITFUL_SAMPLE = 64,
    /* Beyond these, a wait gets only one waker for each stack. */
    PLENTY_OF_WAKERS = 8,
    /* A pointer to a struct counts as a mention of the locks in its first 1,024 bytes. */
    MENTION_BITS = 8,
    MENTION_REACH = 1024,
    MOST_STACK_WORDS = 1024,
};

struct goroutine_walk {
    struct go_walker walker;
    struct go_look *look;
    struct thread *goroutine;
    struct go_stack *stack;
};

static bool is_locked(const struct goroutine_walk *walk, const struct go_balance *balance)
{
    enum { READER_COUNT = 16 };

    return balance->reading ? peek32(walk->goroutine, balance->lock + READER_COUNT) != 0
                            : peek32(walk->goroutine, balance->lock) & 1;
}

/* A function may release what its caller has taken. */
static uint64_t find_acquire(struct goroutine_walk *walk, size_t index,
                             const struct go_balance *balance)
{
    const struct thread_view *view = walk->walker.view;
    uint64_t code = 0;

    for (size_t i = index; !code && i < MIN(view->frames.count, index + 3); i++)
        code = go_find_acquire(view, &view->frames.items[i], balance->lock, balance->reading,
                               walk->walker.budget);
    return code;
}

static void add_once(struct arena *arena, struct holder_list *list, struct holder holder)
{
    if (!list->count || list->items[list->count - 1].task != holder.task)
        list_add(arena, list, holder);
}

static void add_claim(struct goroutine_walk *walk, size_t index, const struct go_balance *balance,
                      bool deferred)
{
    struct go_object *object = map_get(&walk->look->objects, balance->lock);
    struct arena *arena = walk->look->arena;

    if (!balance->lock || !is_locked(walk, balance))
        return;

    uint64_t acquire = find_acquire(walk, index, balance);
    struct holder holder = inferred_holder(walk->goroutine, deferred ? "has deferred its release"
                                                                     : "releases this lock next");
    holder.frame = (struct frame_reference){ REFERS_TO_NATIVE, index };
    walk->stack->holds = true;
    if (!acquire && (balance->sometimes || !(deferred || balance->by_call))) {
        holder.evidence = "would unlock it";
        if (object)
            add_once(arena, &object->releasers, holder);
        return;
    }
    list_add(arena, &walk->goroutine->holds,
             (struct hold){ .address = object && object->waits[GO_WAITS_FOR_ONCE]
                                           ? object->waits[GO_WAITS_FOR_ONCE]->address
                                           : balance->lock,
                            .release = holder.frame,
                            .taken_at = { .code = acquire } });
    walk->stack->holds_awaited |= object != NULL;
    if (object)
        add_once(arena, balance->reading ? &object->readers : &object->writers, holder);
}

/* Claims what the code releases without having acquired it, and leaves what it acquires. */
static void settle(struct goroutine_walk *walk, size_t index, struct go_balances *locks,
                   bool deferred)
{
    for (unsigned i = 0; i < locks->count; i++) {
        struct go_balance *balance = &locks->items[i];
        if (balance->released)
            add_claim(walk, index, balance, deferred);
        *balance = (struct go_balance){ .lock = balance->lock,
                                        .reading = balance->reading,
                                        .acquired = balance->acquired };
    }
}

/* The acquire that it waits in, which the next release only undoes. */
static struct go_balances acquire_under_way(const struct goroutine_walk *walk)
{
    const struct resource *awaited = walk->goroutine->wait.resource;
    enum go_wait wait = walk->stack->wait;
    struct go_balances locks = { 0 };

    if (awaited && wait >= GO_WAITS_FOR_MUTEX && wait <= GO_WAITS_TO_READ)
        locks.items[locks.count++] =
            (struct go_balance){ .lock = awaited->address + (wait == GO_WAITS_FOR_ONCE ? 4 : 0),
                                 .reading = wait == GO_WAITS_TO_READ,
                                 .acquired = 1 };
    return locks;
}

static void walk_frames(struct goroutine_walk *walk)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    const struct frames *frames = &walk->walker.view->frames;
    struct go_balances locks = acquire_under_way(walk);
    uint64_t linked =
        go_read_field(walk->look, walk->goroutine->task->facts.address, "runtime.g", "_defer");

    /* It is on its way into or out of a lock, and we cannot tell which. */
    if (walk->stack->in_lock_method && !locks.count)
        return;
    for (size_t i = walk->stack->caller; i < MIN(frames->count, MOST_FRAMES); i++) {
        const struct frame *frame = &frames->items[i];
        if (frame->guessed || walk->walker.budget->left <= 0)
            return;

        struct go_addresses deferred =
            go_frame_defers(walk->walker.program, frame, &linked, &scratch);
        if (go_function_operations(walk->look->process, frame_code_address(frame))) {
            struct go_future future = go_walk_frame(&walk->walker, frame, &deferred, &locks);
            walk->stack->generates |= !future.returns && !future.receives && !walk->stack->in_main;
            locks = future.locks;
            settle(walk, i, &locks, false);
        }
        list_each(closure, &deferred) {
            struct go_future future = go_walk_closure(&walk->walker, *closure);
            go_balances_append(&locks, &future.locks);
            settle(walk, i, &locks, true);
        }
    }
}

static void add_waker(struct goroutine_walk *walk, const struct go_wake *wake)
{
    static const struct {
        enum go_wait ends;
        const char *evidence;
    } effects[GO_SELECT] = {
        [GO_DONE] = { GO_WAITS_FOR_GROUP, "would call Done" },
        [GO_SIGNAL] = { GO_WAITS_FOR_COND, "would signal it" },
        [GO_SEND] = { GO_WAITS_TO_RECEIVE, "would send" },
        [GO_CLOSE] = { GO_WAITS_TO_RECEIVE, "would close it" },
        [GO_RECEIVE] = { GO_WAITS_TO_SEND, "would receive" },
    };
    const struct go_object *object = map_get(&walk->look->objects, wake->object);
    struct resource *resource = object ? object->waits[effects[wake->operation].ends] : NULL;

    walk->stack->calls_done |= wake->operation == GO_DONE;
    if (!resource || resource == walk->goroutine->wait.resource)
        return;
    walk->stack->wakes = true;

    struct holder waker = inferred_holder(walk->goroutine, effects[wake->operation].evidence);
    waker.site.code = wake->operation == GO_DONE || wake->operation == GO_SIGNAL ? 0 : wake->code;
    if (resource->analysis.wakers.count < PLENTY_OF_WAKERS || walk->stack->walked == 1)
        add_once(walk->look->arena, &resource->analysis.wakers, waker);
}

static void walk_goroutine(struct go_look *look, struct thread *goroutine, struct go_stack *stack,
                           struct step_budget *budget)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(goroutine);
    struct goroutine_walk walk = {
        { .program = look->program, .view = &view, .budget = budget }, look, goroutine, stack
    };

    stack->walked++;
    budget->left -= (int64_t)view.frames.count;
    walk_frames(&walk);
    list_each(wake, &walk.walker.wakes)
        add_waker(&walk, wake);
}

/* The neighbourhoods of the locks that may have holders whom we have not found. */
static struct map map_open_locks(const struct go_look *look)
{
    struct map open = { 0 };

    list_each(item, &look->object_list) {
        const struct go_object *object = *item;
        bool wants_writer = object->waits[GO_WAITS_FOR_MUTEX] || object->waits[GO_WAITS_FOR_ONCE] ||
                            object->waits[GO_WAITS_TO_WRITE] || object->waits[GO_WAITS_TO_READ];
        if (!object->waits[GO_WAITS_FOR_READERS] && (!wants_writer || object->writers.count))
            continue;
        for (uint64_t before = 0; before <= MENTION_REACH; before += 1 << MENTION_BITS)
            map_put(look->arena, &open, (object->address - before) >> MENTION_BITS, object);
    }
    return open;
}

/* Whether its stack points near one of them, other than the one that it waits for. */
static bool mentions_any(const struct go_look *look, const struct thread *goroutine,
                         const struct map *locks)
{
    const struct task_facts *facts = &goroutine->task->facts;
    const struct resource *awaited = goroutine->wait.resource;
    uint64_t words[MOST_STACK_WORDS];

    if (!locks->count)
        return false;

    /* A g begins with the bounds of its stack. */
    uint64_t size = MIN(go_read_word(look, facts->address, 8) - facts->sp, sizeof words);
    if (goroutine->task->carrier || !memory_read(&look->process->memory, facts->sp, words, size))
        return true;
    for (size_t i = 0; i < size / sizeof *words; i++) {
        const struct go_object *object = words[i] ? map_get(locks, words[i] >> MENTION_BITS) : NULL;
        if (object && !(awaited && awaited->address == object->address))
            return true;
    }
    return false;
}

static bool deserves_walk(const struct go_look *look, const struct thread *goroutine,
                          const struct go_stack *stack, const struct map *open_locks)
{
    if ((stack->holds || stack->wakes || stack->calls_done) && stack->walked < FRUITFUL_SAMPLE)
        return true;
    return open_locks->count && (stack->holds_awaited || mentions_any(look, goroutine, open_locks));
}

/* A mutex that is locked twice in a row may have no Unlock ahead of it at all. */
static void find_relock(struct go_look *look, struct go_object *object, struct step_budget *budget)
{
    const struct resource *lock =
        object->waits[GO_WAITS_FOR_MUTEX] ?: object->waits[GO_WAITS_TO_WRITE];
    struct map seen = { 0 };

    if (!lock || object->writers.count || object->releasers.count ||
        object->waits[GO_WAITS_FOR_READERS])
        return;
    list_each(item, &lock->waiters) {
        struct thread *waiter = *item;
        const struct go_stack *stack = go_stack_of(look, waiter);
        if (map_get(&seen, (uintptr_t)stack) || budget->left <= 0)
            continue;
        map_put(look->arena, &seen, (uintptr_t)stack, stack);

        CLEANUP(thread_view_deinit) struct thread_view view = view_thread(waiter);
        uint64_t code = stack->caller < view.frames.count
                            ? go_find_relock(&view, &view.frames.items[stack->caller], budget)
                            : 0;
        if (!code)
            continue;
        struct holder holder = inferred_holder(waiter, "has locked it already");
        holder.frame = (struct frame_reference){ REFERS_TO_NATIVE, stack->caller };
        list_add(look->arena, &object->writers, holder);
        list_add(look->arena, &waiter->holds,
                 (struct hold){ .address = object->address, .taken_at = { .code = code } });
    }
}

void go_find_holders(struct resource *resource)
{
    struct go_look *look = go_look_of(resource->process);
    struct step_budget budget = { STEPS_PER_LOOK };
    struct thread_list rest = { 0 };
    bool complete = true;

    if (look->walked)
        return;
    look->walked = true;
    list_each(goroutine, &look->process->tasks) {
        struct go_stack *stack = go_stack_of(look, *goroutine);
        if (stack->walked < SAMPLE && budget.left > 0)
            walk_goroutine(look, *goroutine, stack, &budget);
        else
            list_add(look->arena, &rest, *goroutine);
    }

    struct map open_locks = map_open_locks(look);
    list_each(object, &look->object_list)
        find_relock(look, *object, &budget);
    list_each(goroutine, &rest) {
        struct go_stack *stack = go_stack_of(look, *goroutine);
        if (budget.left > 0 && deserves_walk(look, *goroutine, stack, &open_locks))
            walk_goroutine(look, *goroutine, stack, &budget);
        else
            complete &= !stack->calls_done;
    }
    go_conclude(look, complete && budget.left > 0);
}
