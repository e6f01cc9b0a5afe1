/* The visitor that runs a thread's frames outwards, as if every wait on the way came to an end. */
#include "inspector/holders/wakers/pending_wake.h"

enum {
    STEPS_PER_THREAD = 30 * 1000,
    MOST_FRAMES = 64,
    MOST_DEPTH = 24, /* promise::set_value is 15 calls deep at -O0 */
    MOST_TURNS = 16, /* for a loop that wakes each of a few workers */
    /* A queue's push tests its count and adds to it within a few lines of its wait. */
    STEPS_FOR_ROOM = 100,
    FRAMES_FOR_ROOM = 2,
    LARGEST_CAPACITY = 1 << 20,
    MOST_COUNTS = 8,
};

static void on_entry(struct path *entry, const struct path *caller)
{
    wake_on_entry((struct wake_path *)entry, (const struct wake_path *)caller);
}

static bool wants_turn(struct invocation *invocation, struct path *path, int64_t first_step)
{
    return path->turns < MOST_TURNS && is_counted_turn(invocation, path, first_step);
}

/* The condition of a wait is false now, so only the other way leads past it. */
static bool wants_other_ways(struct invocation *invocation)
{
    /* A way round a loop of joins stands for the way through it. */
    list_each(path, &invocation->postponed)
        ((struct wake_path *)*path)->has_joined |=
            ((struct wake_walk *)invocation->explorer)->any_joined;
    return true;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct wake_path),
    .invocation_size = sizeof(struct invocation),
    .most_steps = STEPS_PER_THREAD,
    .most_depth = MOST_DEPTH,
    .most_turns = MOST_TURNS,
    .on_access = wake_on_access,
    .on_system_call = wake_on_system_call,
    .redirect = wake_redirect,
    .on_call = wake_on_call,
    .after_step_over = wake_after_step_over,
    .on_entry = on_entry,
    .after_call = wake_after_call,
    .on_return = wake_on_return,
    .wants_turn = wants_turn,
    .wants_other_ways = wants_other_ways,
};

/* A wait in libc gives 0 when it ends well. */
static void end_wait(const struct wake_walk *walk, struct wake_path *first,
                     const struct thread *thread)
{
    if (walk->frame && !walk->explorer.steps && thread->snapshot->call.kind == CALL_FUTEX)
        emulator_set(&first->path.emulator, thread->process->arch->result_register,
                     (struct value){ 0, true });
}

struct pending_wakes find_pending_wakes(struct wake_search *search, const struct thread *thread)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    struct wake_walk walk = { .explorer = { .visitor = &visitor, .view = &view },
                              .search = search };

    for (size_t i = 0; i < view.frames.count && i < MOST_FRAMES; i++) {
        if (!is_walked_frame(&view, i))
            continue;
        struct wake_path *first =
            start_frame(&walk, i, (STEPS_PER_THREAD - walk.explorer.steps) / 2);
        end_wait(&walk, first, thread);
        if (!run_frame(&walk, first) || walk.explorer.steps >= STEPS_PER_THREAD)
            break;
    }
    explorer_deinit(&walk.explorer);
    return (struct pending_wakes){ walk.wakes, walk.met_unknown_call };
}

struct room_walk {
    struct wake_walk wake;
    uint64_t counts[MOST_COUNTS]; /* addresses that it reads before it waits again */
    size_t count;
    bool adds;
};

static bool on_count_access(struct invocation *invocation, struct path *path,
                            const struct access *access)
{
    struct room_walk *walk = (struct room_walk *)invocation->explorer;
    uint64_t now;

    (void)path;
    if (!memory_read_sized(&invocation->explorer->view->memory, access->address, access->size,
                           &now) ||
        !now || now > LARGEST_CAPACITY)
        return true;
    if (!walk->wake.blocked_at && access->kind == ACCESS_LOAD && walk->count < MOST_COUNTS)
        walk->counts[walk->count++] = access->address;
    for (size_t i = 0; i < walk->count && walk->wake.blocked_at; i++)
        walk->adds |= access->address == walk->counts[i] && access->written.known &&
                      access->written.bits == now + 1;
    return true;
}

static bool has_count(struct invocation *invocation)
{
    return ((const struct room_walk *)invocation->explorer)->count;
}

/* An empty queue is told by a zero or by pointers, so its reader costs only a few instructions. */
static enum call_choice on_room_call(struct invocation *invocation, struct path *path,
                                     const struct call *call)
{
    enum call_choice choice = wake_on_call(invocation, path, call);

    return ((const struct wake_walk *)invocation->explorer)->blocked_at ? END_PATH : choice;
}

bool waits_for_room(struct wake_search *search, const struct thread *thread)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    struct visitor counting = visitor;
    struct room_walk walk = { .wake = { .explorer = { .visitor = &counting, .view = &view },
                                        .search = search } };

    counting.on_access = on_count_access;
    counting.on_call = on_room_call;
    counting.wants_other_ways = has_count;
    counting.most_steps = STEPS_FOR_ROOM;
    for (size_t i = 0, walked = 0; i < view.frames.count && walked < FRAMES_FOR_ROOM; i++) {
        if (!is_walked_frame(&view, i))
            continue;
        walked++;
        struct wake_path *first = start_frame(&walk.wake, i, STEPS_FOR_ROOM / 2);
        first->mute = true;
        end_wait(&walk.wake, first, thread);
        if (!run_frame(&walk.wake, first) || walk.wake.blocked_at)
            break;
    }
    explorer_deinit(&walk.wake.explorer);
    return walk.adds;
}
