/* The visitor that ends each path at its first acquire or release of one lock. */
#include "inspector/holders/pending_unlock.h"

#include "base/strings.h"
#include "unwind/symbols/symbols.h"

void assume_lock_word(struct lock_walk *walk, struct path *path, struct value value)
{
    emulator_store(&path->emulator, &walk->explorer.arena, walk->target->word,
                   walk->target->protocol->size, value);
}

static void note_acquire(struct invocation *invocation)
{
    found_in(invocation)->acquires = found_in(invocation)->acquires_itself = true;
}

static struct lock_walk *walk_of(const struct invocation *invocation)
{
    return (struct lock_walk *)invocation->explorer;
}

static void note_unseen(struct invocation *invocation)
{
    walk_of(invocation)->unseen = true;
}

/* A release that is reached against a known condition may be one that the thread never makes. */
static void note_release(struct invocation *invocation, const struct path *path)
{
    found_in(invocation)->releases = true;
    walk_of(invocation)->unseen |= path->forced;
}

void note_other_word(struct invocation *invocation, const struct access *access)
{
    const struct lock_protocol *protocol = walked_lock(invocation)->protocol;
    bool may_unlock = access->kind == ACCESS_STORE && access->written.known &&
                      access->written.bits == protocol->when_free;

    if (access->size == protocol->size && (access->kind == ACCESS_ATOMIC || may_unlock))
        walk_of(invocation)->other_lock = access->address;
}

bool may_be_blind_acquire(const struct invocation *invocation,
                          const struct instruction *instruction, const struct step *step)
{
    for (unsigned i = 0; step->access.kind == ACCESS_NONE && i < instruction->count; i++) {
        const struct operation *operation = &instruction->operations[i];
        if ((operation->kind == OP_ATOMIC_STORE || operation->kind == OP_COMPARE_AND_SWAP) &&
            operation->size == walked_lock(invocation)->protocol->size)
            return true;
    }
    return false;
}

static bool on_step(struct invocation *invocation, struct path *path,
                    const struct instruction *instruction, const struct step *step)
{
    (void)path;
    walk_of(invocation)->unseen |= may_be_blind_acquire(invocation, instruction, step);
    return true;
}

bool lock_on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    const struct lock_target *target = walked_lock(invocation);

    note_other_word(invocation, access);
    /* On Arm, a compare-and-swap that will fail branches past the store that shows its purpose. */
    if (access->kind == ACCESS_EXCLUSIVE_LOAD && access->address == target->word)
        path->doubt_next_branch = true;
    if (!writes_lock_word(target, access))
        return true;

    enum lock_write write =
        classify_lock_write(target, &invocation->explorer->view->memory, access);
    if (write == WRITE_RELEASES)
        note_release(invocation, path);
    else if (write == WRITE_ACQUIRES)
        note_acquire(invocation);
    return write == WRITE_UNDECIDED;
}

static bool is_address(struct value value, uint64_t address)
{
    return value.known && value.bits == address;
}

static bool may_contain_lock(const struct lock_target *target, struct value pointer)
{
    return pointer.known && target->word - pointer.bits <= LOCK_OFFSET_LIMIT;
}

/* Whether a call is given the lock, an object that contains it, or a guard that points at it. */
static bool is_given_lock(const struct invocation *invocation, const struct path *path)
{
    const struct explorer *explorer = invocation->explorer;
    const struct lock_target *target = walked_lock(invocation);
    struct value first = path_argument(explorer, path, 0);

    /* libgcc's atomics for aarch64 take the pointer last: second for a swap, third for a CAS. */
    if (is_address(path_argument(explorer, path, 1), target->word) ||
        is_address(path_argument(explorer, path, 2), target->word))
        return true;
    return may_contain_lock(target, first) ||
           (first.known &&
            may_contain_lock(
                target, emulator_load(&path->emulator, &explorer->view->memory, first.bits, 8)));
}

bool calls_on_lock(const struct invocation *invocation, const struct path *path,
                   const struct call *call, const char *patterns)
{
    return call->callee &&
           is_address(path_argument(invocation->explorer, path, 0),
                      walked_lock(invocation)->object) &&
           string_matches(call->callee->name, patterns);
}

/* Keeps track of the family's calls on other locks or unknown ones. False for any other call. */
static bool note_other_lock(struct invocation *invocation, struct lock_path *path, const char *name)
{
    const struct lock_protocol *protocol = walked_lock(invocation)->protocol;
    struct value object = path_argument(invocation->explorer, &path->path, 0);

    if (string_matches(name, protocol->release_calls)) {
        found_in(invocation)->may_release |=
            !object.known && !path->other_lock_at && !invocation->depth;
        path->other_lock_at = 0;
    } else if (string_matches(name, protocol->acquire_calls)) {
        path->other_lock_at = path->path.emulator.pc;
        path->other_lock_unknown = !object.known;
        walk_of(invocation)->unseen |= !object.known;
    } else {
        return false;
    }
    walk_of(invocation)->other_lock = object.bits;
    return true;
}

/* As pthread_once and qsort are. None takes its callback later than as the fourth argument. */
static bool is_given_function(const struct invocation *invocation, const struct path *path)
{
    for (size_t i = 0; i < 4; i++) {
        struct value argument = path_argument(invocation->explorer, path, i);
        uint64_t start, end;
        if (argument.known &&
            space_function_bounds(invocation->explorer->view->process->space, argument.bits, &start,
                                  &end) &&
            start == argument.bits)
            return true;
    }
    return false;
}

enum call_choice choose_entry(struct invocation *invocation, const struct path *path,
                              const struct call *call)
{
    struct process *process = invocation->explorer->view->process;
    struct lock_walk *walk = walk_of(invocation);

    if (!call->callee) {
        walk->unseen = true;
        return STEP_OVER;
    }
    if (is_given_lock(invocation, path))
        return ENTER_IN_FULL;

    /* Without a pointer, the caller's own module and the one that has the lock are likely to know
     * it. */
    struct module *module = space_module_at(process->space, call->callee->address);
    bool likely = module == space_module_at(process->space, call->from) ||
                  module == space_module_at(process->space, walk->target->word);
    if (likely)
        return walk->thorough ? ENTER_THOROUGHLY : ENTER_BRIEFLY;
    /* Any other library may have kept a pointer or a callback. libc takes only locks of its own. */
    if (module && module == process->runtimes.libc_module && !is_given_function(invocation, path))
        return STEP_OVER;
    walk->unseen |= !walk->thorough;
    return walk->thorough ? ENTER_THOROUGHLY : STEP_OVER;
}

enum call_choice lock_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call)
{
    const struct lock_target *target = walked_lock(invocation);

    if (calls_on_lock(invocation, path, call, target->protocol->release_calls)) {
        note_release(invocation, path);
        return END_PATH;
    }
    if (calls_on_lock(invocation, path, call, target->protocol->acquire_calls)) {
        note_acquire(invocation);
        return END_PATH;
    }
    /* It is not entered, though it may be given a neighbour that looks like an enclosing object. */
    if (call->callee && note_other_lock(invocation, (struct lock_path *)path, call->callee->name) &&
        !is_address(path_argument(invocation->explorer, path, 1), target->object))
        return STEP_OVER;
    return choose_entry(invocation, path, call);
}

bool lock_after_call(struct invocation *invocation, struct path *path,
                     const struct invocation *callee)
{
    const struct pending_unlock *inner = &((const struct lock_invocation *)callee)->found;
    struct pending_unlock *found = found_in(invocation);

    (void)path;
    found->releases |= inner->releases;
    found->acquires |= inner->acquires;
    found->acquires_itself |= inner->acquires && callee->in_full;
    found->skips_release |= inner->skips_release || (inner->releases && callee->returns);
    walk_of(invocation)->unseen |= callee->unfinished;
    /* A callee that was not given the lock may touch it on some paths and return on others. */
    return !(inner->releases || inner->acquires) || (!callee->in_full && callee->returns);
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    const struct lock_path *own = (const struct lock_path *)path;

    found_in(invocation)->may_acquire |= own->other_lock_at && own->other_lock_unknown;
}

bool lock_wants_turn(struct invocation *invocation, struct path *path, int64_t first_step)
{
    /* These may be spent on a loop that only waits, or has no known end, so they are few. */
    enum { MOST_SPARE_TURNS = 12 };
    const struct lock_walk *walk = walk_of(invocation);
    struct lock_path *own = (struct lock_path *)path;
    bool new_lock = walk->other_lock != own->lock_of_turn, guessed = path->guessed_at >= first_step;

    own->lock_of_turn = walk->other_lock;
    if (new_lock && !guessed)
        return true;
    /* A callee that is entered briefly has no instructions to spare. */
    return (new_lock ||
            (!guessed && (walk->thorough || invocation->in_full || !invocation->depth))) &&
           own->spare_turns++ < MOST_SPARE_TURNS;
}

void lock_on_revisit(struct invocation *invocation, const struct path *path, int64_t first_step)
{
    (void)first_step;
    ((struct lock_invocation *)invocation)->locks_in_loop |=
        path->emulator.pc <= ((const struct lock_path *)path)->other_lock_at;
}

bool lock_wants_other_ways(struct invocation *invocation)
{
    struct lock_invocation *own = (struct lock_invocation *)invocation;

    /* A later turn of the loop may take this lock, as when every stripe of a table is locked. */
    own->found.acquires |= own->found.releases && own->locks_in_loop;
    return !own->found.releases && !own->found.acquires;
}

void frame_return_deinit(struct frame_return *left)
{
    arena_deinit(&left->arena);
    left->to = NULL;
}

/* Without this, the caller would read what an earlier call left where its result is to go. */
static void take_over(const struct explorer *explorer, struct path *path,
                      const struct frame_return *left)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(explorer->view->process->arch->callee_saved >> number & 1) &&
            emulator_get(&left->state, number).known)
            emulator_set(&path->emulator, number, emulator_get(&left->state, number));
    path->emulator.stores = left->state.stores;
}

/* The instruction is 2 bytes long on x86_64, and 4 on aarch64. */
static bool follows_system_call(struct process *process, uint64_t pc)
{
    for (unsigned length = 2; length <= 4; length += 2) {
        const struct instruction *before = code_reader_get(&process->code, pc - length);
        for (unsigned i = 0; before && before->length == length && i < before->count; i++)
            if (before->operations[i].kind == OP_SYSTEM_CALL)
                return true;
    }
    return false;
}

struct pending_unlock walk_next_frame(const struct thread_view *view, const struct frame *frame,
                                      const struct lock_target *target, bool thorough,
                                      struct frame_return *left, struct step_budget *budget)
{
    const struct visitor visitor = {
        .path_size = sizeof(struct lock_path),
        .invocation_size = sizeof(struct lock_invocation),
        .most_steps = thorough ? THOROUGH_WALK_STEPS : LOCK_WALK_STEPS,
        .most_depth = LOCK_WALK_DEPTH,
        .rations_calls = thorough,
        .most_turns = LOCK_WALK_TURNS,
        .on_step = on_step,
        .on_access = lock_on_access,
        .on_call = lock_on_call,
        .after_call = lock_after_call,
        .on_unentered = note_unseen,
        .on_return = on_return,
        .wants_turn = lock_wants_turn,
        .on_revisit = lock_on_revisit,
        .wants_other_ways = lock_wants_other_ways,
    };

    if (!left->to || left->to != frame)
        frame_return_deinit(left);

    struct lock_walk walk = {
        .explorer = { .visitor = &visitor, .view = view, .arena = left->arena },
        .target = target,
        .thorough = thorough
    };
    struct path *first = explorer_start(&walk.explorer, frame);
    if (left->to)
        take_over(&walk.explorer, first, left);
    /* Until the call ends, that register has an argument or the kernel's note to restart. */
    else if (follows_system_call(view->process, frame->registers.pc))
        emulator_set(&first->emulator, view->process->arch->result_register, (struct value){ 0 });

    const struct invocation *whole = explore(&walk.explorer, first, budget);
    struct pending_unlock result = ((const struct lock_invocation *)whole)->found;

    result.returns = whole->returns;
    result.dead_end = !whole->returns && !whole->unfinished && !whole->loops && !result.releases &&
                      !result.acquires;
    result.cut_short = whole->unfinished;
    result.unseen = walk.unseen || whole->unfinished || whole->leaves;
    bool exact = whole->return_count == 1 && !whole->approximate && !whole->unfinished &&
                 !whole->leaves && !result.releases && !result.acquires;
    *left = (struct frame_return){ exact ? frame + 1 : NULL, whole->returned, walk.explorer.arena };
    return result;
}

struct pending_unlock walk_frame(const struct thread_view *view, const struct frame *frame,
                                 const struct lock_target *target, struct step_budget *budget)
{
    CLEANUP(frame_return_deinit) struct frame_return left = { 0 };

    return walk_next_frame(view, frame, target, false, &left, budget);
}
