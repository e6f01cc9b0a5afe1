/* The visitor that ends each path at its first acquire or release of one lock. */
#include "inspector/holders/pending_unlock.h"

#include "base/strings.h"

void assume_lock_word(struct lock_walk *walk, struct path *path, struct value value)
{
    emulator_store(&path->emulator, &walk->explorer.arena, walk->target->word,
                   walk->target->protocol->size, value);
}

static void note_acquire(struct invocation *invocation)
{
    found_in(invocation)->acquires = found_in(invocation)->acquires_itself = true;
}

bool lock_on_access(struct invocation *invocation, struct path *path, const struct access *access)
{
    const struct lock_target *target = walked_lock(invocation);

    /* On Arm, a compare-and-swap that will fail branches past the store that shows its purpose. */
    if (access->kind == ACCESS_EXCLUSIVE_LOAD && access->address == target->word)
        path->doubt_next_branch = true;
    if (!writes_lock_word(target, access))
        return true;

    enum lock_write write =
        classify_lock_write(target, &invocation->explorer->view->memory, access);
    if (write == WRITE_RELEASES)
        found_in(invocation)->releases = true;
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

/* Keeps track of the family's calls on other locks, and on those whose address is unknown. */
static void note_other_lock(struct invocation *invocation, struct lock_path *path, const char *name)
{
    const struct lock_protocol *protocol = walked_lock(invocation)->protocol;
    bool known = path_argument(invocation->explorer, &path->path, 0).known;

    if (string_matches(name, protocol->release_calls)) {
        found_in(invocation)->may_release |= !known && !path->other_lock_at && !invocation->depth;
        path->other_lock_at = 0;
    } else if (string_matches(name, protocol->acquire_calls)) {
        path->other_lock_at = path->path.emulator.pc;
        path->other_lock_unknown = !known;
    }
}

enum call_choice lock_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call)
{
    const struct lock_target *target = walked_lock(invocation);
    struct space *space = invocation->explorer->view->process->space;

    if (!call->callee)
        return STEP_OVER;
    if (calls_on_lock(invocation, path, call, target->protocol->release_calls)) {
        found_in(invocation)->releases = true;
        return END_PATH;
    }
    if (calls_on_lock(invocation, path, call, target->protocol->acquire_calls)) {
        note_acquire(invocation);
        return END_PATH;
    }
    note_other_lock(invocation, (struct lock_path *)path, call->callee->name);
    if (is_given_lock(invocation, path))
        return ENTER_IN_FULL;

    /* Without a pointer, only the caller's own module or the one that has the lock can know it. */
    struct module *module = space_module_at(space, call->callee->address);
    return module == space_module_at(space, call->from) ||
                   (!call->is_jump && module == space_module_at(space, target->word))
               ? ENTER_BRIEFLY
               : STEP_OVER;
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
    /* A callee that was not given the lock may touch it on some paths and return on others. */
    return !(inner->releases || inner->acquires) || (!callee->in_full && callee->returns);
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    const struct lock_path *own = (const struct lock_path *)path;

    found_in(invocation)->may_acquire |= own->other_lock_at && own->other_lock_unknown;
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

static const struct visitor visitor = {
    .path_size = sizeof(struct lock_path),
    .invocation_size = sizeof(struct lock_invocation),
    .most_steps = LOCK_WALK_STEPS,
    .most_depth = LOCK_WALK_DEPTH,
    .on_access = lock_on_access,
    .on_call = lock_on_call,
    .after_call = lock_after_call,
    .on_return = on_return,
    .on_revisit = lock_on_revisit,
    .wants_other_ways = lock_wants_other_ways,
};

struct pending_unlock walk_frame(const struct thread_view *view, const struct frame *frame,
                                 const struct lock_target *target, struct step_budget *budget)
{
    struct lock_walk walk = { { .visitor = &visitor, .view = view }, target };
    const struct invocation *whole =
        explore(&walk.explorer, explorer_start(&walk.explorer, frame), budget);
    struct pending_unlock result = ((const struct lock_invocation *)whole)->found;

    result.returns = whole->returns;
    explorer_deinit(&walk.explorer);
    return result;
}
