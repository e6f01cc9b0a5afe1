/*
 * A branch whose condition is known goes one way, so that "if (owns) unlock()" accuses nobody who
 * does not own. The other ways are tried only when the known ones lead nowhere: that is how the
 * walk gets out of a loop that waits for another thread.
 */
#include "inspector/holders/walk.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/holders/callee.h"
#include "unwind/symbols/symbols.h"

enum {
    FRAME_STEPS = 20000,
    /* For a callee that is given the lock, and for any other. */
    RELATED_DEPTH = 8,
    UNRELATED_DEPTH = 3,

    NEARBY = 256, /* bytes: a pointer this close may be to the object that holds the lock */
};

/* What an unrelated callee may cost, by the depth of its caller. */
static const int64_t unrelated_steps[UNRELATED_DEPTH] = { 2000, 200, 60 };

struct path {
    struct emulator emulator;
    uint64_t start, end;    /* of the function that it is in */
    bool in_exchange;       /* between an exclusive load of the lock word and its store */
    bool has_new_hold;      /* see walk_frame_once_held */
    uint64_t other_lock_at; /* after a call that took another lock of the family, until a release */
    bool other_lock_unknown; /* so it may be this lock after all */
};

struct path_list LIST_OF(struct path *);

struct walker {
    const struct memory *memory;
    struct step_budget *budget;
    struct process *process;
    const struct lock_target *target;
    struct module *module; /* that holds the lock, if it is a global */
    struct arena arena;
    int64_t steps;          /* left */
    bool once_free, taken;  /* see walk_frame_once_free */
    bool once_held;         /* see walk_frame_once_held */
    uint64_t assumed_value; /* the word's value at the start, for either */
    uint64_t acquirer;      /* the function that the frame is calling, if that is known */
};

/* One function's run, in which each instruction is visited once. */
struct activation {
    struct walker *walker;
    unsigned depth;
    bool given_lock;
    int64_t stop_at;    /* in the walker's steps */
    struct map visited; /* to the activation itself, for what came before the word was `taken` */
    bool locks_in_loop; /* a loop keeps taking other locks, and only its first turn was seen */
    bool waits_again;   /* it has come back to that code since */
    struct path_list pending, postponed;
    struct walk_result result;
    unsigned return_count;
    struct path returned; /* the first to return, with the result that all agree on */
};

static void run_activation(struct activation *activation, const struct path *first);

static void fork_path(struct activation *activation, struct path_list *list,
                      const struct path *path)
{
    struct arena *arena = &activation->walker->arena;

    if (!map_get(&activation->visited, path->emulator.pc))
        list_add(arena, list, arena_copy(arena, path, sizeof *path));
}

/* From here on the path sees the word as it really is. */
static void give_back(struct activation *activation, struct path *path)
{
    struct walker *walker = activation->walker;
    const struct lock_target *target = walker->target;
    struct value word = { 0 };

    word.known =
        memory_read_sized(walker->memory, target->word, target->protocol->size, &word.bits);
    emulator_store(&path->emulator, &walker->arena, target->word, target->protocol->size, word);
    path->has_new_hold = false;
    activation->result.gives_back = true;
}

/* True if this is a write to the lock word that ends the path. */
static bool judge_access(struct activation *activation, struct path *path,
                         const struct access *access)
{
    struct walker *walker = activation->walker;
    const struct lock_protocol *protocol = walker->target->protocol;
    uint64_t before = access->expected.bits, after = access->written.bits;

    if (access->kind < ACCESS_STORE || access->address != walker->target->word)
        return false;
    if (path->has_new_hold) {
        bool follows = access->written.known && protocol->when_held[0];
        if (follows && after == protocol->when_free)
            give_back(activation, path);
        activation->result.unfinished |= !follows;
        return !follows;
    }
    if (!access->expected.known)
        memory_read_sized(walker->memory, access->address, protocol->size, &before);
    bool releases = access->written.known && protocol->releases(before, after);
    if (walker->once_free && !releases) {
        walker->taken |= access->kind == ACCESS_ATOMIC;
        return !walker->taken;
    }
    /* From "contended" to "held" is half of a release by decrement, or of an acquire by exchange.
     */
    if (!releases && access->written.known && before == 2 && after == 1)
        return false;
    activation->result.releases |= releases && (!walker->once_free || walker->taken);
    activation->result.acquires |= !releases;
    activation->result.acquires_itself |= !releases;
    return true;
}

static void note_return(struct activation *activation, const struct path *path)
{
    unsigned result_register = activation->walker->process->arch->result_register;
    struct value known = emulator_get(&activation->returned.emulator, result_register);
    struct value other = emulator_get(&path->emulator, result_register);

    activation->result.returns = true;
    activation->result.may_acquire |= path->other_lock_at && path->other_lock_unknown;
    if (activation->return_count++ == 0)
        activation->returned = *path;
    else if (!known.known || !other.known || known.bits != other.bits)
        emulator_set(&activation->returned.emulator, result_register, (struct value){ 0 });
    activation->returned.has_new_hold |= path->has_new_hold;
}

static bool is_near_lock(const struct walker *walker, struct value value)
{
    return value.known && walker->target->word - value.bits <= NEARBY;
}

/* Whether a call is given the lock, or a guard object that points at it. */
static bool is_given_lock(const struct walker *walker, const struct emulator *emulator)
{
    const struct process *process = walker->process;
    struct value first = emulator_get(emulator, process->arch->argument_registers[0]);

    /* The third is where gcc's out-of-line compare-and-swap takes its pointer. */
    for (size_t i = 1; i < 3; i++) {
        struct value value = emulator_get(emulator, process->arch->argument_registers[i]);
        if (value.known && value.bits == walker->target->word)
            return true;
    }
    return is_near_lock(walker, first) ||
           (first.known &&
            is_near_lock(walker, emulator_load(emulator, walker->memory, first.bits, 8)));
}

enum naming { NAME_SAYS_NOTHING, NAME_ENDS_PATH, NAME_GIVES_BACK };

/* For a call whose first argument is not the lock, or is not `known`. */
static void note_other_lock(struct activation *activation, struct path *path,
                            const struct callee *callee, bool known)
{
    const struct lock_protocol *protocol = activation->walker->target->protocol;

    if (string_matches(callee->name, protocol->release_calls)) {
        activation->result.may_release |= !known && !path->other_lock_at && !activation->depth;
        path->other_lock_at = 0;
    } else if (string_matches(callee->name, protocol->acquire_calls)) {
        path->other_lock_at = path->emulator.pc;
        path->other_lock_unknown = !known;
    }
}

/* A callee's name may say what it does to the lock. */
static enum naming judge_by_name(struct activation *activation, struct path *path,
                                 const struct callee *callee)
{
    const struct lock_target *target = activation->walker->target;
    struct value first =
        emulator_get(&path->emulator, activation->walker->process->arch->argument_registers[0]);

    if (!callee)
        return NAME_SAYS_NOTHING;
    if (!first.known || first.bits != target->object) {
        note_other_lock(activation, path, callee, first.known);
        return NAME_SAYS_NOTHING;
    }
    bool releases = string_matches(callee->name, target->protocol->release_calls);
    if (releases && path->has_new_hold) {
        give_back(activation, path);
        return NAME_GIVES_BACK;
    }
    bool acquires = !releases && string_matches(callee->name, target->protocol->acquire_calls);
    activation->result.releases |= releases;
    activation->result.acquires |= acquires;
    activation->result.acquires_itself |= acquires;
    return releases || acquires ? NAME_ENDS_PATH : NAME_SAYS_NOTHING;
}

static bool is_worth_entering(const struct activation *activation, const struct path *path,
                              const struct callee *callee, bool related)
{
    struct space *space = activation->walker->process->space;

    if (!callee->address || activation->depth >= (related ? RELATED_DEPTH : UNRELATED_DEPTH))
        return false;
    struct module *module = space_module_at(space, callee->address);
    return related || module == space_module_at(space, path->emulator.pc - 1) ||
           module == activation->walker->module;
}

/* A call that we cannot see into, or the one that the waiter is in now, may take the lock again. */
static bool may_acquire_unseen(const struct walker *walker, struct value target)
{
    return walker->once_held && (!target.known || target.bits == walker->acquirer);
}

static void resume_after_call(struct activation *activation, struct path *path,
                              const struct activation *inner)
{
    const struct arch *arch = activation->walker->process->arch;
    const struct emulator *returned = &inner->returned.emulator;

    emulator_skip_call(&path->emulator, arch);
    if (!inner->result.returns || inner->result.unfinished)
        return;
    emulator_set(&path->emulator, arch->result_register,
                 emulator_get(returned, arch->result_register));
    if (inner->return_count == 1)
        path->emulator.stores = returned->stores;
    if (path->has_new_hold && !inner->returned.has_new_hold)
        give_back(activation, path);
}

/* Leaves the machine as it would be after the call. False if the path ends there. */
static bool follow_call(struct activation *activation, struct path *path, struct value target)
{
    struct walker *walker = activation->walker;
    const struct arch *arch = walker->process->arch;
    const struct callee *callee = target.known ? find_callee(walker->process, target.bits) : NULL;
    bool related = is_given_lock(walker, &path->emulator);
    struct activation inner = { .walker = walker,
                                .depth = activation->depth + 1,
                                .given_lock = related };
    enum naming naming = judge_by_name(activation, path, callee);
    bool ends = false;

    if (naming == NAME_ENDS_PATH || (callee && !callee->returns))
        return false;
    if (!activation->depth && may_acquire_unseen(walker, target)) {
        activation->result.acquires = true;
        return false;
    }
    if (callee && naming == NAME_SAYS_NOTHING &&
        is_worth_entering(activation, path, callee, related)) {
        struct path entry = { .emulator = path->emulator,
                              .start = callee->start,
                              .end = callee->end,
                              .has_new_hold = path->has_new_hold };
        int64_t limit = related ? 0 : walker->steps - unrelated_steps[activation->depth];
        inner.stop_at = limit > activation->stop_at ? limit : activation->stop_at;
        emulator_enter_call(&entry.emulator, arch, &walker->arena, callee->address);
        run_activation(&inner, &entry);
        ends = !inner.result.returns && !inner.result.unfinished;
    }
    activation->result.releases |= inner.result.releases;
    activation->result.acquires |= inner.result.acquires;
    activation->result.acquires_itself |= inner.result.acquires && related;
    bool touches = inner.result.releases || inner.result.acquires;
    if (ends || (touches && (related || !inner.result.returns)))
        return false;
    resume_after_call(activation, path, &inner);
    return true;
}

/* A jump out of the function: to a part of it that lies apart, or a call in tail position. */
static bool follow_jump(struct activation *activation, struct path *path, uint64_t from)
{
    struct process *process = activation->walker->process;
    const struct callee *callee = find_callee(process, path->emulator.pc);
    bool is_import = callee->address != path->emulator.pc;
    enum naming naming = judge_by_name(activation, path, callee);

    if (naming == NAME_ENDS_PATH || (is_import && !callee->returns))
        return false;
    if (naming == NAME_GIVES_BACK || !callee->address ||
        (!is_given_lock(activation->walker, &path->emulator) &&
         space_module_at(process->space, callee->address) !=
             space_module_at(process->space, from))) {
        emulator_skip_call(&path->emulator, process->arch);
        note_return(activation, path);
        return false;
    }
    path->emulator.pc = callee->address;
    path->start = callee->start;
    path->end = callee->end;
    return true;
}

static void follow_branch(struct activation *activation, struct path *path, const struct step *step)
{
    bool taken = step->taken.known && step->taken.bits;
    /* A compare-and-swap that will fail shows what it is for only on the way to its store. */
    bool settled = step->taken.known && !path->in_exchange;

    path->in_exchange = false;
    struct path other = *path;
    emulator_take_branch(&path->emulator, step, taken);
    emulator_take_branch(&other.emulator, step, !taken);
    fork_path(activation, settled ? &activation->postponed : &activation->pending, &other);
}

/* False if the path ends with this instruction. */
static bool take_step(struct activation *activation, struct path *path)
{
    struct walker *walker = activation->walker;
    struct step step;

    emulator_step(&path->emulator, &walker->process->code, walker->memory, &walker->arena, &step);
    if (judge_access(activation, path, &step.access))
        return false;
    path->in_exchange |= step.access.kind == ACCESS_EXCLUSIVE_LOAD &&
                         step.access.address == walker->target->word && !walker->once_free;
    switch (step.flow) {
    case FLOW_BRANCH:
        follow_branch(activation, path, &step);
        return true;
    case FLOW_INDIRECT:
        path->emulator.pc = step.target.bits;
        /* It may be a tail call through a pointer; then the caller goes on. */
        activation->result.returns |= !step.target.known;
        activation->result.unfinished |= !step.target.known && activation->depth;
        return step.target.known;
    case FLOW_CALL:
        /* A call that is a function's last instruction does not return. */
        return follow_call(activation, path, step.target) && path->emulator.pc < path->end;
    case FLOW_RETURN:
        note_return(activation, path);
        return false;
    case FLOW_STOP:
        activation->result.unfinished |=
            !code_reader_get(&walker->process->code, path->emulator.pc);
        return false;
    default:
        return true;
    }
}

static void run_path(struct activation *activation, struct path *path)
{
    struct walker *walker = activation->walker;

    while (!map_get(&activation->visited, path->emulator.pc)) {
        if (walker->steps <= activation->stop_at) {
            activation->result.unfinished = true;
            return;
        }
        walker->steps--;
        map_put(&walker->arena, &activation->visited, path->emulator.pc,
                walker->taken ? (void *)path : activation);
        bool inside = path->emulator.pc >= path->start && path->emulator.pc < path->end;
        uint64_t pc = path->emulator.pc;
        if (!inside && !follow_jump(activation, path, path->start))
            return;
        if ((inside || path->emulator.pc == pc) && !take_step(activation, path))
            return;
    }
    activation->locks_in_loop |= path->emulator.pc <= path->other_lock_at;
    activation->waits_again |= map_get(&activation->visited, path->emulator.pc) == activation;
}

static void run_activation(struct activation *activation, const struct path *first)
{
    const struct walker *walker = activation->walker;
    struct walk_result *result = &activation->result;

    fork_path(activation, &activation->pending, first);
    while (activation->pending.count) {
        for (size_t i = 0; i < activation->pending.count; i++)
            run_path(activation, activation->pending.items[i]);
        /* A later turn of such a loop may take this lock, as when every stripe of a table is
         * locked. */
        result->acquires |= result->releases && activation->locks_in_loop;
        if (result->releases || result->acquires || result->returns || result->unfinished)
            return;
        /* With a lock that is free it gets on, if only to a wait for something else. */
        if (walker->once_free && (!walker->taken || activation->waits_again))
            return;
        /* A callee that is given the lock, and can only wait, is waiting for it. */
        if (walker->once_held && activation->given_lock) {
            result->acquires = true;
            return;
        }
        activation->pending = activation->postponed;
        activation->postponed = (struct path_list){ 0 };
    }
}

static struct walk_result walk(struct walker *walker, const struct frame *frame)
{
    struct process *process = walker->process;
    const struct lock_target *target = walker->target;
    int64_t steps = MIN(walker->budget->left, FRAME_STEPS);
    struct activation activation = { .walker = walker };
    struct path path = { .has_new_hold = walker->once_held };

    walker->module = space_module_at(process->space, target->word);
    walker->steps = steps;
    emulator_init(&path.emulator, &frame->registers);
    if (walker->once_free || (walker->once_held && target->protocol->when_held[0]))
        emulator_store(&path.emulator, &walker->arena, target->word, target->protocol->size,
                       (struct value){ walker->assumed_value, true });
    if (!space_function_bounds(process->space, frame_code_address(frame), &path.start, &path.end)) {
        path.start = 0;
        path.end = UINT64_MAX;
    }
    if (path.emulator.pc < path.end)
        run_activation(&activation, &path);
    walker->budget->left -= steps - walker->steps;
    arena_deinit(&walker->arena);
    return activation.result;
}

struct walk_result walk_frame(const struct thread_view *view, const struct frame *frame,
                              const struct lock_target *target, struct step_budget *budget)
{
    return walk(
        &(struct walker){
            .process = view->process, .memory = &view->memory, .budget = budget, .target = target },
        frame);
}

struct walk_result walk_frame_once_free(const struct thread_view *view, const struct frame *frame,
                                        const struct lock_target *target,
                                        struct step_budget *budget)
{
    struct walker walker = { .process = view->process,
                             .memory = &view->memory,
                             .budget = budget,
                             .target = target,
                             .once_free = true,
                             .assumed_value = target->protocol->when_free };
    struct walk_result result = walk(&walker, frame);

    result.acquires = walker.taken && (result.releases || result.returns);
    return result;
}

struct walk_result walk_frame_once_held(const struct thread_view *view, const struct frame *frame,
                                        const struct lock_target *target,
                                        struct step_budget *budget)
{
    const uint64_t *values = target->protocol->when_held;
    struct walk_result result = { 0 };

    /* With the wrong kind of hold, the release does not leave the lock free. */
    for (size_t i = 0;
         i < COUNT_OF(target->protocol->when_held) && !result.gives_back && (!i || values[i]);
         i++) {
        struct walker walker = { .process = view->process,
                                 .memory = &view->memory,
                                 .budget = budget,
                                 .target = target,
                                 .once_held = true,
                                 .assumed_value = values[i] };
        view->process->arch->follows_call(&view->memory, frame->registers.pc, &walker.acquirer);
        result = walk(&walker, frame);
    }
    return result;
}
