/*
 * The visitor that sends a worker round its loop by known branches, so that it pops the real queue
 * and runs each task. A task is what is called through a pointer, from the very call sites that the
 * worker's present task was called from.
 */
#include "inspector/holders/wakers/queued_task.h"

#include "inspector/holders/wakers/call_sites.h"

enum {
    MOST_FRAMES = 64,
    MOST_DEPTH = 48, /* a packaged_task in a std::function is 25 calls deep at -O0 */
    MOST_TURNS = 4096,
    MOST_OTHER_TURNS = 64, /* of a loop that runs no tasks */
    STEPS_PER_QUEUE = 1000 * 1000,
    STEPS_PER_TASK = 30 * 1000,
    /* To drop one task and pop the next. It is all that a frame costs which is no such loop. */
    STEPS_BETWEEN_TASKS = 6000,
};

struct queue_walk {
    struct wake_walk wake;
    uint64_t loop_site;    /* the return address of the loop's call */
    struct map task_sites; /* those of the indirect calls from there inwards */
    int64_t task_ended_at;
    size_t earlier_wakes; /* how many there were before the present task */
    bool reached_queue;
    bool leaves_loop; /* by known branches alone */
};

struct queue_path {
    struct wake_path wake; /* it is `mute` outside a task */
    bool beneath_loop;
    bool calls_from_loop, calls_task; /* of the call being made */
};

struct queue_invocation {
    struct invocation invocation;
    bool blocked, computes;
};

static struct queue_walk *walk_of(const struct invocation *invocation)
{
    return (struct queue_walk *)invocation->explorer;
}

bool may_be_in_task(const struct thread *thread)
{
    bool called_by_pointer = false;

    for (size_t i = 0; i < thread->stack->count && i < MOST_FRAMES; i++) {
        called_by_pointer = called_by_pointer || is_task_site(thread->process, thread->stack, i);
        if (called_by_pointer && may_be_in_loop(thread->process, &thread->stack->frames[i]))
            return true;
    }
    return false;
}

/* A task that signals an object and then waits for it is one more waiter, and no waker. */
static void retract_wake(struct queue_walk *walk)
{
    const struct map *awaited = &walk->wake.search->awaited;
    const struct resource *resource = map_get(awaited, walk->wake.blocked_on);
    struct wake_list *wakes = &walk->wake.wakes;

    for (size_t i = walk->earlier_wakes; i < wakes->count; i++)
        if (map_get(awaited, wakes->items[i].key) == resource)
            wakes->items[i] = wakes->items[--wakes->count];
}

/* Whether the instruction just run would sleep, which ends the path. */
static bool has_blocked(struct invocation *invocation, const struct queue_path *path)
{
    struct queue_walk *walk = walk_of(invocation);

    if (walk->wake.blocked_at != invocation->explorer->steps)
        return false;
    ((struct queue_invocation *)invocation)->blocked = true;
    if (path->wake.mute)
        walk->reached_queue = true;
    else
        retract_wake(walk);
    return true;
}

/* Only a call wakes here: a task that is about to sleep on a word writes it too. */
static bool on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    (void)path;
    walk_of(invocation)->wake.synchronised |= access->kind == ACCESS_ATOMIC;
    return true;
}

static bool on_system_call(struct invocation *invocation, struct path *path, struct value number)
{
    return wake_on_system_call(invocation, path, number) &&
           !has_blocked(invocation, (struct queue_path *)path);
}

static enum call_choice on_call(struct invocation *invocation, struct path *path,
                                const struct call *call)
{
    struct queue_walk *walk = walk_of(invocation);
    struct queue_path *own = (struct queue_path *)path;
    uint64_t site = call->is_jump ? 0 : path->emulator.pc;

    own->calls_from_loop = !invocation->depth && site == walk->loop_site;
    /* An interpreter also calls one function after another from one site, but shares no queue. */
    own->calls_task = (own->beneath_loop || own->calls_from_loop) && walk->wake.synchronised &&
                      map_get(&walk->task_sites, site);
    if (own->wake.mute) {
        if (walk->task_ended_at)
            own->wake.last_step = walk->task_ended_at + STEPS_BETWEEN_TASKS;
        if (own->calls_task) {
            own->wake.last_step = invocation->explorer->steps + STEPS_PER_TASK;
            walk->earlier_wakes = walk->wake.wakes.count;
            walk->task_ended_at = invocation->explorer->steps;
            walk->reached_queue |= call->callee != NULL;
        }
    }

    enum call_choice choice = wake_on_call(invocation, path, call);
    return has_blocked(invocation, own) ? END_PATH : choice;
}

static void on_entry(struct path *entry, const struct path *caller)
{
    const struct queue_path *outer = (const struct queue_path *)caller;
    struct queue_path *inner = (struct queue_path *)entry;

    wake_on_entry(&inner->wake, &outer->wake);
    inner->beneath_loop = outer->beneath_loop || outer->calls_from_loop;
    inner->wake.mute &= !outer->calls_task;
}

/* A task that would block is passed over with all that it did, to reach those behind it. */
static bool after_call(struct invocation *invocation, struct path *path,
                       const struct invocation *callee)
{
    const struct queue_path *own = (const struct queue_path *)path;
    bool blocked = ((const struct queue_invocation *)callee)->blocked;

    if (own->calls_task && own->wake.mute) {
        walk_of(invocation)->task_ended_at = invocation->explorer->steps;
        /* A loop that only retries a call which blocks takes nothing from a queue in between. */
        walk_of(invocation)->wake.synchronised &= callee->returns && !blocked;
    }
    /* A task's callee that ends in an abort has been misled by what the walk does not know. */
    if (callee->returns || own->calls_task || (!own->wake.mute && !blocked))
        return wake_after_call(invocation, path, callee);
    ((struct queue_invocation *)invocation)->blocked |= blocked;
    return false;
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    walk_of(invocation)->leaves_loop |= !invocation->depth && !path->guessed_at;
}

static bool wants_turn(struct invocation *invocation, struct path *path, int64_t first_step)
{
    const struct queue_walk *walk = walk_of(invocation);
    bool in_task = !((const struct wake_path *)path)->mute;
    bool serves_queue = !invocation->depth && walk->task_ended_at;

    if (!in_task && walk->task_ended_at >= first_step)
        return true;
    if ((serves_queue || path->turns < MOST_OTHER_TURNS) &&
        is_counted_turn(invocation, path, first_step))
        return true;
    ((struct queue_invocation *)invocation)->computes |= in_task;
    return false;
}

/* Only a task's long loop is left by force. */
static bool wants_other_ways(struct invocation *invocation)
{
    const struct queue_invocation *own = (const struct queue_invocation *)invocation;

    if (own->computes && !own->blocked && invocation->postponed.count)
        return true;
    /* This leaves it to after_call whether the caller goes on. */
    invocation->unfinished |= !invocation->returns;
    return false;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct queue_path),
    .invocation_size = sizeof(struct queue_invocation),
    .most_steps = STEPS_PER_QUEUE,
    .most_depth = MOST_DEPTH,
    .most_turns = MOST_TURNS,
    .on_access = on_access,
    .on_system_call = on_system_call,
    .redirect = wake_redirect,
    .on_call = on_call,
    .after_step_over = wake_after_step_over,
    .on_entry = on_entry,
    .after_call = after_call,
    .on_return = on_return,
    .wants_turn = wants_turn,
    .wants_other_ways = wants_other_ways,
};

static struct queue_walk new_walk(struct wake_search *search, const struct thread_view *view)
{
    return (struct queue_walk){ .wake = { .explorer = { .visitor = &visitor, .view = view },
                                          .search = search,
                                          .polls_find_nothing = true } };
}

static void note_task_site(struct queue_walk *walk, const struct stack *stack, size_t index)
{
    if (is_task_site(walk->wake.search->process, stack, index))
        map_put(&walk->wake.explorer.arena, &walk->task_sites, stack->frames[index].pc, walk);
}

static void run_loop(struct queue_walk *walk, size_t frame)
{
    struct wake_path *first = start_frame(&walk->wake, frame, STEPS_BETWEEN_TASKS);

    first->mute = true;
    walk->task_ended_at = 0;
    run_frame(&walk->wake, first);
}

/* With no wakes, `reached_queue` says whether any frame came to a task or a wait. */
static struct queue_run try_frames(struct wake_search *search, const struct thread *thread,
                                   const struct thread_view *view, bool keeps_stores)
{
    struct queue_walk walk = new_walk(search, view);
    const struct stack *stack = thread->stack;
    struct queue_run run = { 0 };

    for (size_t i = 0; i < view->frames.count && i < stack->count && i < MOST_FRAMES; i++) {
        note_task_site(&walk, stack, i);
        if (!walk.task_sites.count || !is_walked_frame(view, i))
            continue;
        if (!keeps_stores && !may_be_in_loop(view->process, &stack->frames[i]))
            continue;
        if (!keeps_stores)
            walk.wake.ended = (struct emulator){ 0 };
        walk.loop_site = stack->frames[i].pc;
        walk.wake.wakes.count = 0;
        walk.wake.synchronised = false;
        run_loop(&walk, i);
        list_each(wake, &walk.wake.wakes)
            if (map_get(&search->awaited, wake->key) == thread->wait.resource)
                run = (struct queue_run){ walk.wake.wakes, i, true };
        if (run.wakes.count || !search_may_go_on(search))
            break;
    }
    run.reached_queue = walk.reached_queue;
    explorer_deinit(&walk.wake.explorer);
    return run;
}

/*
 * The end of the present task may drop what the queued one needs, such as a channel's receiver. So
 * the loop first gets memory as it is. But a frame between the two may hand the loop the tasks that
 * this one has posted, as Asio's does, and for that the frames' stores are kept.
 */
struct queue_run find_own_queue(struct wake_search *search, const struct thread *thread)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    struct queue_run run = try_frames(search, thread, &view, false);

    return run.wakes.count || !run.reached_queue ? run : try_frames(search, thread, &view, true);
}

struct queue_run run_same_loop(struct wake_search *search, const struct thread *thread,
                               size_t frame, const struct worker_loop *loop)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    struct queue_walk walk = new_walk(search, &view);

    for (size_t i = 0; i <= loop->frame; i++)
        note_task_site(&walk, loop->stack, i);
    walk.loop_site = loop->stack->frames[loop->frame].pc;
    /* An idle worker may have the queue's lock already. */
    walk.wake.synchronised = true;
    if (frame < view.frames.count)
        run_loop(&walk, frame);
    explorer_deinit(&walk.wake.explorer);
    return (struct queue_run){ walk.wake.wakes, frame, walk.reached_queue || walk.leaves_loop };
}
