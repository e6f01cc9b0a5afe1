/*
 * The visitor that gives a waiter its lock, follows it until it has released that hold, and from
 * there on looks for a pending unlock as usual.
 */
#include "inspector/holders/pending_unlock.h"

struct held_walk {
    struct lock_walk lock;
    uint64_t acquirer; /* the function that the frame is waiting in; 0 if unknown */
};

struct held_path {
    struct lock_path lock;
    bool has_new_hold;
};

struct held_invocation {
    struct lock_invocation lock;
    bool gives_back;
    bool returns_with_new_hold; /* on some path */
};

static bool has_new_hold(const struct path *path)
{
    return ((const struct held_path *)path)->has_new_hold;
}

/* From here on the path sees the word as it really is. */
static void give_back(struct invocation *invocation, struct path *path)
{
    struct lock_walk *walk = (struct lock_walk *)invocation->explorer;
    struct value word = { 0 };

    word.known = memory_read_sized(&walk->explorer.view->memory, walk->target->word,
                                   walk->target->protocol->size, &word.bits);
    assume_lock_word(walk, path, word);
    ((struct held_path *)path)->has_new_hold = false;
    ((struct held_invocation *)invocation)->gives_back = true;
}

static bool on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    const struct lock_target *target = walked_lock(invocation);

    if (!has_new_hold(path) || !writes_lock_word(target, access))
        return lock_on_access(invocation, path, access);
    if (!access->written.known || !target->protocol->when_held[0]) {
        invocation->unfinished = true;
        return false;
    }
    if (access->written.bits == target->protocol->when_free)
        give_back(invocation, path);
    return true;
}

/* A call that we cannot see into, or the one that the waiter is in now, may take the lock again. */
static bool may_acquire_unseen(const struct invocation *invocation, const struct call *call)
{
    uint64_t acquirer = ((const struct held_walk *)invocation->explorer)->acquirer;

    return !invocation->depth && !call->is_jump &&
           (!call->callee || (call->callee->returns && call->target.bits == acquirer));
}

static enum call_choice on_call(struct invocation *invocation, struct path *path,
                                const struct call *call)
{
    enum call_choice choice = STEP_OVER;

    if (has_new_hold(path) &&
        calls_on_lock(invocation, path, call, walked_lock(invocation)->protocol->release_calls))
        give_back(invocation, path);
    else
        choice = lock_on_call(invocation, path, call);
    if (choice == END_PATH || !may_acquire_unseen(invocation, call))
        return choice;
    found_in(invocation)->acquires = true;
    return END_PATH;
}

static void on_entry(struct path *entry, const struct path *caller)
{
    ((struct held_path *)entry)->has_new_hold = has_new_hold(caller);
}

static bool after_call(struct invocation *invocation, struct path *path,
                       const struct invocation *callee)
{
    if (!lock_after_call(invocation, path, callee))
        return false;
    if (has_new_hold(path) && callee->returns && !callee->unfinished &&
        !((const struct held_invocation *)callee)->returns_with_new_hold)
        give_back(invocation, path);
    return true;
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    ((struct held_invocation *)invocation)->returns_with_new_hold |= has_new_hold(path);
}

static bool wants_other_ways(struct invocation *invocation)
{
    if (!lock_wants_other_ways(invocation) || invocation->returns || invocation->unfinished)
        return false;
    /* A callee that is given the lock, and can only loop, is waiting to acquire it. */
    found_in(invocation)->acquires = invocation->in_full;
    return !invocation->in_full;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct held_path),
    .invocation_size = sizeof(struct held_invocation),
    .most_steps = LOCK_WALK_STEPS,
    .most_depth = LOCK_WALK_DEPTH,
    .on_access = on_access,
    .on_call = on_call,
    .on_entry = on_entry,
    .after_call = after_call,
    .on_return = on_return,
    .on_revisit = lock_on_revisit,
    .wants_other_ways = wants_other_ways,
};

/* `word` is 0 if the protocol does not say what a held lock looks like. */
static struct once_held walk_with_word(const struct thread_view *view, const struct frame *frame,
                                       const struct lock_target *target, uint64_t word,
                                       struct step_budget *budget)
{
    struct held_walk walk = { .lock = { .explorer = { .visitor = &visitor, .view = view },
                                        .target = target } };
    struct path *first = explorer_start(&walk.lock.explorer, frame);

    view->process->arch->follows_call(&view->memory, frame->registers.pc, &walk.acquirer);
    ((struct held_path *)first)->has_new_hold = true;
    if (word)
        assume_lock_word(&walk.lock, first, (struct value){ word, true });

    const struct invocation *whole = explore(&walk.lock.explorer, first, budget);
    const struct held_invocation *own = (const struct held_invocation *)whole;
    struct once_held result = { .gives_back = own->gives_back,
                                .releases_again = own->lock.found.releases,
                                .acquires_again = own->lock.found.acquires,
                                .may_leave = whole->returns || whole->unfinished };
    explorer_deinit(&walk.lock.explorer);
    return result;
}

struct once_held walk_frame_once_held(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, struct step_budget *budget)
{
    const uint64_t *words = target->protocol->when_held;
    struct once_held result = walk_with_word(view, frame, target, words[0], budget);

    /* With the wrong kind of hold, the release does not leave the lock free. Try the other. */
    return result.gives_back || !words[1] ? result
                                          : walk_with_word(view, frame, target, words[1], budget);
}
