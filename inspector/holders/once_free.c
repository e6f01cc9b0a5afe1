/* The visitor that lets a waiter find its word free, and sees whether it takes and releases it. */
#include "inspector/holders/pending_unlock.h"

struct free_walk {
    struct lock_walk lock;
    int64_t taken_at; /* the step of the first atomic write that took the word; 0 before it */
};

struct free_invocation {
    struct lock_invocation lock;
    bool waits_again; /* a path came back to code that was run before the word was taken */
};

static bool on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    struct explorer *explorer = invocation->explorer;
    struct free_walk *walk = (struct free_walk *)explorer;

    (void)path;
    if (!writes_lock_word(walk->lock.target, access))
        return true;
    if (classify_lock_write(walk->lock.target, &explorer->view->memory, access) == WRITE_RELEASES) {
        found_in(invocation)->releases |= walk->taken_at != 0;
        return false;
    }
    if (!walk->taken_at && access->kind == ACCESS_ATOMIC)
        walk->taken_at = explorer->steps;
    return walk->taken_at != 0;
}

static void on_revisit(struct invocation *invocation, const struct path *path, int64_t first_step)
{
    int64_t taken_at = ((const struct free_walk *)invocation->explorer)->taken_at;

    (void)path;
    ((struct free_invocation *)invocation)->waits_again |= !taken_at || first_step <= taken_at;
}

/*
 * A waiter for a lock gets past its wait once the lock is free. One that still loops there waits
 * for something else, and forcing it out of the loop would invent a lock.
 */
static bool wants_other_ways(struct invocation *invocation)
{
    return lock_wants_other_ways(invocation) &&
           ((const struct free_walk *)invocation->explorer)->taken_at &&
           !((const struct free_invocation *)invocation)->waits_again;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct lock_path),
    .invocation_size = sizeof(struct free_invocation),
    .most_steps = LOCK_WALK_STEPS,
    .most_depth = LOCK_WALK_DEPTH,
    .on_access = on_access,
    .on_call = lock_on_call,
    .after_call = lock_after_call,
    .on_revisit = on_revisit,
    .wants_other_ways = wants_other_ways,
};

struct once_free walk_frame_once_free(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, struct step_budget *budget)
{
    struct free_walk walk = { .lock = { .explorer = { .visitor = &visitor, .view = view },
                                        .target = target } };
    struct path *first = explorer_start(&walk.lock.explorer, frame);

    assume_lock_word(&walk.lock, first, (struct value){ target->protocol->when_free, true });

    const struct invocation *whole = explore(&walk.lock.explorer, first, budget);
    struct once_free result = { .releases = ((const struct lock_invocation *)whole)->found.releases,
                                .returns = whole->returns };
    result.takes = walk.taken_at && (result.releases || result.returns);
    explorer_deinit(&walk.lock.explorer);
    return result;
}
