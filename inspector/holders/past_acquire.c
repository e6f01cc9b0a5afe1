/* The visitor that runs a function from its start to where its frame is now, looking for acquires.
 */
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/holders/pending_unlock.h"

/* It is the path's `variant`, so that a path with the lock never merges with one without. */
enum taken { NOT_TAKEN, MAYBE_TAKEN, TAKEN };

/* The least and the most that a set of paths had. */
struct taken_range {
    bool any;
    enum taken least, most;
};

struct past_walk {
    struct lock_walk lock;
    const struct frame *frame;
    enum taken at_start;
    bool doubts_branches;
    struct taken_range arrived;
};

struct past_invocation {
    struct lock_invocation lock;
    struct taken_range returned;
};

static void widen(struct taken_range *range, enum taken taken)
{
    range->least = range->any ? MIN(range->least, taken) : taken;
    range->most = MAX(range->most, taken);
    range->any = true;
}

static bool on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    const struct lock_target *target = walked_lock(invocation);

    note_other_word(invocation, access);
    if (writes_lock_word(target, access)) {
        /* What a write does is judged by the real word, so only if the walk began with that. */
        bool frees =
            ((const struct past_walk *)invocation->explorer)->at_start == TAKEN
                ? classify_lock_write(target, &invocation->explorer->view->memory, access) ==
                      WRITE_RELEASES
                : access->written.known && access->written.bits == target->protocol->when_free;
        path->variant = frees ? NOT_TAKEN : TAKEN;
    }
    return true;
}

/*
 * The arguments are lost, but the function kept those that it still needs. So a value that is
 * unknown when it is put into a saved register or onto the stack is taken to be what is there now.
 */
static void recall_values(struct past_walk *walk, struct path *path,
                          const struct instruction *instruction, const struct access *access)
{
    const struct thread_view *view = walk->lock.explorer.view;
    const struct registers *now = &walk->frame->registers;
    const struct operation *first = &instruction->operations[0];
    struct value value = { 0 };

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        if (!(view->process->arch->callee_saved >> number & 1) || !register_known(now, number) ||
            emulator_get(&path->emulator, number).known)
            continue;
        value = (struct value){ now->value[number], true };
        emulator_set(&path->emulator, number, value);
        if (instruction->count == 1 && first->kind == OP_MOVE && first->to == number &&
            first->size == 8 && !first->a.offset)
            emulator_set(&path->emulator, first->a.slot, value);
    }
    if (access->kind == ACCESS_STORE && !access->written.known && access->size <= 8) {
        value.known = memory_read_sized(&view->memory, access->address, access->size, &value.bits);
        emulator_store(&path->emulator, &walk->lock.explorer.arena, access->address, access->size,
                       value);
    }
}

/* False if the path has come to where the frame is. */
static bool goes_on(struct invocation *invocation, const struct path *path)
{
    struct past_walk *walk = (struct past_walk *)invocation->explorer;

    if (invocation->depth || path->emulator.pc != walk->frame->registers.pc)
        return true;
    widen(&walk->arrived, path->variant);
    return false;
}

static bool on_step(struct invocation *invocation, struct path *path,
                    const struct instruction *instruction, const struct step *step)
{
    struct past_walk *walk = (struct past_walk *)invocation->explorer;

    if (may_be_blind_acquire(invocation, instruction, step))
        path->variant = MAX(path->variant, MAYBE_TAKEN);
    if (invocation->depth)
        return true;
    recall_values(walk, path, instruction, &step->access);
    path->doubt_next_branch = walk->doubts_branches;
    return step->flow == FLOW_BRANCH || goes_on(invocation, path);
}

static enum call_choice on_call(struct invocation *invocation, struct path *path,
                                const struct call *call)
{
    const struct lock_target *target = walked_lock(invocation);
    struct value object = path_argument(invocation->explorer, path, 0);
    const char *name = call->callee ? call->callee->name : NULL;
    bool releases = string_matches(name, target->protocol->release_calls);

    if (!releases && !string_matches(name, target->protocol->acquire_calls))
        return choose_entry(invocation, path, call);
    if (object.known && object.bits != target->object)
        ((struct lock_walk *)invocation->explorer)->other_lock = object.bits;
    else if (releases)
        path->variant = object.known || path->variant != TAKEN ? NOT_TAKEN : MAYBE_TAKEN;
    else if (object.known && !string_matches(name, "*try* *timed* *clock*"))
        path->variant = TAKEN;
    else
        path->variant = MAX(path->variant, MAYBE_TAKEN);
    return STEP_OVER;
}

static void on_entry(struct path *entry, const struct path *caller)
{
    entry->variant = caller->variant;
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    widen(&((struct past_invocation *)invocation)->returned, path->variant);
}

static bool after_call(struct invocation *invocation, struct path *path,
                       const struct invocation *callee)
{
    const struct taken_range *range = &((const struct past_invocation *)callee)->returned;

    (void)invocation;
    if (range->any)
        path->variant = range->least == range->most ? range->most : MAYBE_TAKEN;
    return true;
}

static bool wants_other_ways(struct invocation *invocation)
{
    return invocation->depth || !((const struct past_walk *)invocation->explorer)->arrived.any;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct lock_path),
    .invocation_size = sizeof(struct past_invocation),
    .most_steps = THOROUGH_WALK_STEPS,
    .most_depth = LOCK_WALK_DEPTH,
    .rations_calls = true,
    .most_turns = LOCK_WALK_TURNS,
    .on_step = on_step,
    .on_access = on_access,
    .on_call = on_call,
    .on_entry = on_entry,
    .after_call = after_call,
    .on_return = on_return,
    .wants_turn = lock_wants_turn,
    .wants_other_ways = wants_other_ways,
};

static struct taken_range replay(const struct thread_view *view, const struct frame *frame,
                                 const struct lock_target *target, enum taken at_start,
                                 bool doubts_branches, struct step_budget *budget)
{
    const struct arch *arch = view->process->arch;
    struct past_walk walk = { .lock = { .explorer = { .visitor = &visitor, .view = view },
                                        .target = target,
                                        .thorough = true },
                              .frame = frame,
                              .at_start = at_start,
                              .doubts_branches = doubts_branches };
    struct path *first = explorer_start(&walk.lock.explorer, frame);

    /* The stack pointer at the start is known from the caller's frame. */
    if (first->start && frame + 1 < view->frames.items + view->frames.count) {
        emulator_skip_call(&first->emulator, arch);
        emulator_set(&first->emulator, arch->stack_pointer,
                     (struct value){ frame[1].registers.value[arch->stack_pointer], true });
        emulator_enter_call(&first->emulator, arch, &walk.lock.explorer.arena, first->start);
        first->variant = at_start;
        if (at_start == NOT_TAKEN)
            assume_lock_word(&walk.lock, first,
                             (struct value){ target->protocol->when_free, true });
        if (explore(&walk.lock.explorer, first, budget)->unfinished)
            walk.arrived.least = MIN(walk.arrived.least, at_start);
    }
    explorer_deinit(&walk.lock.explorer);
    return walk.arrived;
}

enum past_acquire find_past_acquire(const struct thread_view *view, const struct frame *frame,
                                    const struct lock_target *target, struct step_budget *budget)
{
    struct taken_range found = replay(view, frame, target, NOT_TAKEN, false, budget);

    /* Conditions are read from memory as it is now, and may have been different then. */
    if (found.most == NOT_TAKEN)
        found = replay(view, frame, target, NOT_TAKEN, true, budget);
    return found.least == TAKEN        ? PAST_EVERY_PATH
           : found.most == TAKEN       ? PAST_SOME_PATH
           : found.most == MAYBE_TAKEN ? PAST_POSSIBLE
                                       : PAST_NONE;
}

bool may_have_let_go(const struct thread_view *view, const struct frame *frame,
                     const struct lock_target *target, struct step_budget *budget)
{
    struct taken_range found = replay(view, frame, target, TAKEN, true, budget);

    return found.any && found.least == NOT_TAKEN;
}
