#include "inspector/holders/code/explorer.h"

#include <sys/param.h>

#include "unwind/symbols/symbols.h"

/*
 * What ENTER_BRIEFLY may cost, by the depth of the caller. Most callees have nothing to do with
 * what is sought, and their number multiplies with each level, so the allowance falls quickly.
 */
static const int64_t brief_steps[] = { 2000, 200, 60 };

enum {
    /* Enough for a formatted print, which is the largest call that is common under a lock. */
    THOROUGH_CALL_STEPS = 12000,
    /* However many calls it makes, a frame can still be run to its end if it is no longer. */
    STEPS_KEPT_FOR_FRAME = 3000,
};

struct visit {
    const struct path *path;
    int64_t step;
};

static void run_invocation(struct invocation *invocation, const struct path *first);

static struct path *new_path(struct explorer *explorer)
{
    return (struct path *)arena_array(&explorer->arena, explorer->visitor->path_size, char);
}

static struct invocation *new_invocation(struct explorer *explorer, int64_t last_step)
{
    struct invocation *invocation = (struct invocation *)arena_array(
        &explorer->arena, explorer->visitor->invocation_size, char);

    invocation->explorer = explorer;
    invocation->last_step = last_step;
    return invocation;
}

static struct path *add_path(struct explorer *explorer, struct path_list *list,
                             const struct path *path)
{
    struct path *copy = arena_copy(&explorer->arena, path, explorer->visitor->path_size);

    copy->parent = path;
    copy->forked_at = explorer->steps;
    list_add(&explorer->arena, list, copy);
    return copy;
}

static uint64_t visit_key(const struct path *path, uint64_t pc)
{
    return path->turns || path->variant ? hash_word((uint64_t)path->turns << 8 | path->variant, pc)
                                        : pc;
}

/* Whether the visit is in this path's own past, which tells a loop from two paths that meet. */
static bool has_made(const struct path *path, const struct visit *visit)
{
    while (path && path != visit->path && path->forked_at >= visit->step)
        path = path->parent;
    return path == visit->path;
}

static void note_return(struct invocation *invocation, const struct path *path)
{
    const struct explorer *explorer = invocation->explorer;

    invocation->returns = true;
    invocation->approximate |= path->forced;
    if (invocation->return_count++ == 0)
        invocation->returned = path->emulator;
    for (unsigned number = 0; invocation->return_count > 1 && number < REGISTER_COUNT; number++) {
        struct value agreed = emulator_get(&invocation->returned, number);
        struct value own = emulator_get(&path->emulator, number);
        if (!agreed.known || !own.known || agreed.bits != own.bits)
            emulator_set(&invocation->returned, number, (struct value){ 0 });
    }
    if (explorer->visitor->on_return)
        explorer->visitor->on_return(invocation, path);
}

static bool can_enter(const struct invocation *invocation, const struct call *call,
                      enum call_choice choice)
{
    const struct explorer *explorer = invocation->explorer;

    if (!call->callee || !call->callee->address)
        return false;
    if (call->is_jump)
        return true;
    if (choice == ENTER_BRIEFLY)
        return invocation->depth < COUNT_OF(brief_steps);
    return invocation->depth < explorer->visitor->most_depth &&
           (choice == ENTER_IN_FULL || !map_get(&explorer->exhausting, call->callee->address));
}

static enum call_choice choose(struct invocation *invocation, struct path *path, struct call *call)
{
    const struct visitor *visitor = invocation->explorer->visitor;

    if (visitor->redirect && call->callee)
        call->callee = visitor->redirect(invocation, path, call);

    enum call_choice choice =
        visitor->on_call ? visitor->on_call(invocation, path, call) : STEP_OVER;

    if (choice == END_PATH || choice == STEP_OVER || can_enter(invocation, call, choice))
        return choice;
    if (visitor->on_unentered)
        visitor->on_unentered(invocation);
    return STEP_OVER;
}

/* How many instructions a callee may run, with its own callees. */
static int64_t allowance(const struct invocation *caller, const struct path *path,
                         enum call_choice choice)
{
    int64_t left = caller->last_step - caller->explorer->steps;

    if (choice == ENTER_BRIEFLY)
        return MIN(left, brief_steps[caller->depth]);
    if (choice == ENTER_IN_FULL && !caller->explorer->visitor->rations_calls)
        return left;

    /* Calls multiply only where both ways of a branch are followed. A plain chain may go deep. */
    int64_t share = !caller->depth     ? MAX(left - STEPS_KEPT_FOR_FRAME, 0) / 6
                    : path->guessed_at ? left / 2
                                       : left - left / 16;
    return choice == ENTER_IN_FULL ? share : MIN(share, THOROUGH_CALL_STEPS);
}

static const struct invocation *run_callee(const struct invocation *caller, const struct path *path,
                                           const struct callee *callee, enum call_choice choice)
{
    struct explorer *explorer = caller->explorer;
    int64_t steps = allowance(caller, path, choice);
    struct invocation *inner = new_invocation(explorer, explorer->steps + steps);
    struct path *entry = new_path(explorer);

    inner->depth = caller->depth + 1;
    inner->in_full = choice == ENTER_IN_FULL;
    entry->emulator = path->emulator;
    entry->start = callee->start;
    entry->end = callee->end;
    emulator_enter_call(&entry->emulator, explorer->view->process->arch, &explorer->arena,
                        callee->address);
    if (explorer->visitor->on_entry)
        explorer->visitor->on_entry(entry, path);
    run_invocation(inner, entry);
    if (explorer->steps >= inner->last_step && steps >= THOROUGH_CALL_STEPS / 4)
        map_put(&explorer->arena, &explorer->exhausting, callee->address, callee);
    return inner;
}

/* Goes on as if the callee had returned an unknown value. It may be null. */
static void skip_call(struct path *path, struct process *process, const struct callee *callee)
{
    const struct emulator before = path->emulator;
    uint32_t untouched = callee ? callee_untouched(process, callee) : 0;

    emulator_skip_call(&path->emulator, process->arch);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (untouched >> number & 1)
            emulator_set(&path->emulator, number, emulator_get(&before, number));
}

static void step_over(struct invocation *invocation, struct path *path, const struct callee *callee)
{
    const struct explorer *explorer = invocation->explorer;

    skip_call(path, explorer->view->process, callee);
    if (explorer->visitor->after_step_over)
        explorer->visitor->after_step_over(invocation, path);
}

/* The callee's results count only if all of it was seen, and its stores only if they are unique. */
static void resume_after_call(struct path *path, const struct callee *callee,
                              const struct invocation *inner)
{
    const struct thread_view *view = inner->explorer->view;
    const struct arch *arch = view->process->arch;

    skip_call(path, view->process, callee);
    if (!inner->returns || inner->unfinished)
        return;
    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct value value = emulator_get(&inner->returned, number);
        uint64_t byte;
        /* A flag or a count differs from path to path, but an object that is returned seldom does.
         */
        if (!(arch->callee_saved >> number & 1) && value.known &&
            (!inner->approximate || memory_read_sized(&view->memory, value.bits, 1, &byte)))
            emulator_set(&path->emulator, number, value);
    }
    if (inner->return_count == 1)
        path->emulator.stores = inner->returned.stores;
}

/* Leaves the path as it would be after the call. False if it ends there. */
static bool follow_call(struct invocation *invocation, struct path *path, struct value target)
{
    const struct visitor *visitor = invocation->explorer->visitor;
    struct process *process = invocation->explorer->view->process;
    struct call call = { .target = target,
                         .callee = target.known ? find_callee(process, target.bits) : NULL,
                         .from = path->emulator.pc - 1 };
    enum call_choice choice = choose(invocation, path, &call);

    if (choice == END_PATH || (call.callee && !call.callee->returns))
        return false;
    if (!call.callee || choice == STEP_OVER) {
        step_over(invocation, path, call.callee);
        return true;
    }

    const struct invocation *inner = run_callee(invocation, path, call.callee, choice);
    resume_after_call(path, call.callee, inner);
    return (!visitor->after_call || visitor->after_call(invocation, path, inner)) &&
           (inner->returns || inner->unfinished);
}

/* For a path whose pc has left its function. False if it ends there. */
static bool follow_jump(struct invocation *invocation, struct path *path)
{
    struct process *process = invocation->explorer->view->process;
    const struct callee *callee = find_callee(process, path->emulator.pc);
    bool is_import = callee->address != path->emulator.pc;
    struct call call = { .target = { path->emulator.pc, true },
                         .callee = callee,
                         .from = path->start,
                         .is_jump = true };
    enum call_choice choice = choose(invocation, path, &call);

    if (choice == END_PATH || (is_import && !callee->returns))
        return false;
    if (choice == STEP_OVER) {
        step_over(invocation, path, call.callee);
        note_return(invocation, path);
        return false;
    }
    path->emulator.pc = call.callee->address;
    path->start = call.callee->start;
    path->end = call.callee->end;
    return true;
}

/*
 * A known condition goes one way, so that "if (owns) unlock()" accuses nobody who does not own.
 * The other way is kept for when the known ones lead nowhere, as in a loop that waits.
 */
static void follow_branch(struct invocation *invocation, struct path *path, const struct step *step)
{
    bool taken = step->taken.known && step->taken.bits;
    bool settled = step->taken.known && !path->doubt_next_branch;
    struct explorer *explorer = invocation->explorer;
    uint64_t other_pc = taken ? path->emulator.pc : step->target.bits;
    const struct visit *earlier = map_get(&invocation->visits, visit_key(path, other_pc));
    struct path *other = NULL;

    path->doubt_next_branch = false;
    if (!settled) {
        path->guessed_at = explorer->steps;
        if (!earlier || (explorer->visitor->most_turns && has_made(path, earlier)))
            other = add_path(explorer, &invocation->pending, path);
        else
            invocation->approximate = true;
    } else if (!earlier && !map_get(&invocation->postponed_at, other_pc)) {
        other = add_path(explorer, &invocation->postponed, path);
        other->forced = true;
        map_put(&explorer->arena, &invocation->postponed_at, other_pc, other);
    }
    if (other)
        emulator_take_branch(&other->emulator, step, !taken);
    emulator_take_branch(&path->emulator, step, taken);
}

/* For a jump to an unknown place, at the end of the straight code that began with `block`. */
static void follow_unknown_jump(struct invocation *invocation, struct path *path,
                                const struct emulator *block)
{
    struct explorer *explorer = invocation->explorer;
    struct jump_targets targets = find_jump_targets(explorer->view, &explorer->arena, block,
                                                    &path->table_bound, path->start, path->end);

    path->guessed_at = explorer->steps;
    list_each(target, &targets) {
        explorer->steps++;
        add_path(explorer, &invocation->pending, path)->emulator.pc = *target;
    }
    if (targets.count)
        return;
    /* It may be a tail call through a pointer; the caller then goes on. */
    invocation->returns = invocation->leaves = true;
    invocation->unfinished |= invocation->depth > 0;
}

/* False if the path ends with this instruction. `block` is as for follow_unknown_jump. */
static bool take_step(struct invocation *invocation, struct path *path,
                      const struct emulator *block, struct step *step)
{
    struct explorer *explorer = invocation->explorer;
    const struct visitor *visitor = explorer->visitor;
    struct code_reader *code = &explorer->view->process->code;
    const struct instruction *instruction = code_reader_get(code, path->emulator.pc);

    if (!instruction) {
        invocation->unfinished = true;
        return false;
    }
    emulator_step(&path->emulator, code, &explorer->view->memory, &explorer->arena, step);
    table_bound_update(&path->table_bound, instruction);
    if (visitor->on_step && !visitor->on_step(invocation, path, instruction, step))
        return false;
    if (step->access.kind != ACCESS_NONE && visitor->on_access &&
        !visitor->on_access(invocation, path, &step->access))
        return false;
    switch (step->flow) {
    case FLOW_BRANCH:
        follow_branch(invocation, path, step);
        return true;
    case FLOW_INDIRECT:
        path->emulator.pc = step->target.bits;
        if (!step->target.known)
            follow_unknown_jump(invocation, path, block);
        return step->target.known;
    case FLOW_CALL:
        /* A call that is a function's last instruction does not return. */
        return follow_call(invocation, path, step->target) && path->emulator.pc < path->end;
    case FLOW_RETURN:
        note_return(invocation, path);
        return false;
    case FLOW_SYSTEM_CALL:
        return !visitor->on_system_call || visitor->on_system_call(invocation, path, step->target);
    case FLOW_STOP:
        return false;
    default:
        return true;
    }
}

/* The visit that ends the path at its pc. Null if there is none, or if the path takes a new turn.
 */
static const struct visit *find_earlier_visit(struct invocation *invocation, struct path *path)
{
    const struct visitor *visitor = invocation->explorer->visitor;
    const struct visit *earlier = map_get(&invocation->visits, visit_key(path, path->emulator.pc));

    if (!earlier || !has_made(path, earlier))
        return earlier;
    if (path->turns >= visitor->most_turns ||
        (visitor->wants_turn && !visitor->wants_turn(invocation, path, earlier->step))) {
        invocation->loops = true;
        return earlier;
    }
    path->turns++;
    return map_get(&invocation->visits, visit_key(path, path->emulator.pc));
}

static void run_path(struct invocation *invocation, struct path *path)
{
    struct explorer *explorer = invocation->explorer;
    struct emulator block = path->emulator;
    const struct visit *earlier;
    struct step step;

    for (;;) {
        if (explorer->steps >= invocation->last_step) {
            invocation->unfinished = true;
            return;
        }
        /* This comes first, as two paths may make the same tail call with different arguments. */
        if ((path->emulator.pc < path->start || path->emulator.pc >= path->end) &&
            !follow_jump(invocation, path))
            return;
        if ((earlier = find_earlier_visit(invocation, path)))
            break;

        struct visit *visit = arena_new(&explorer->arena, struct visit);
        *visit = (struct visit){ path, ++explorer->steps };
        map_put(&explorer->arena, &invocation->visits, visit_key(path, path->emulator.pc), visit);
        if (!take_step(invocation, path, &block, &step))
            return;
        if (step.flow != FLOW_NEXT)
            block = path->emulator;
    }
    invocation->approximate = true;
    if (explorer->visitor->on_revisit)
        explorer->visitor->on_revisit(invocation, path, earlier->step);
}

static void run_invocation(struct invocation *invocation, const struct path *first)
{
    const struct visitor *visitor = invocation->explorer->visitor;

    add_path(invocation->explorer, &invocation->pending, first);
    while (invocation->pending.count) {
        for (size_t i = 0; i < invocation->pending.count; i++)
            run_path(invocation, invocation->pending.items[i]);
        if (!visitor->wants_other_ways || !visitor->wants_other_ways(invocation) ||
            invocation->returns || invocation->unfinished)
            return;
        invocation->pending = invocation->postponed;
        invocation->postponed = (struct path_list){ 0 };
    }
}

/* Unwinding gives only the saved registers, but a leaf leaves others as its caller had them. */
static void add_untouched_registers(const struct thread_view *view, const struct frame *frame,
                                    struct emulator *emulator)
{
    uint64_t start, end;

    if (view->frames.count < 2 || frame != &view->frames.items[1] ||
        !space_function_bounds(view->process->space, frame_code_address(frame - 1), &start, &end))
        return;

    const struct registers *leaf = &frame[-1].registers;
    uint32_t untouched = callee_untouched(view->process, find_callee(view->process, start));
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (untouched >> number & 1 && register_known(leaf, number) &&
            !emulator_get(emulator, number).known)
            emulator_set(emulator, number, (struct value){ leaf->value[number], true });
}

struct path *explorer_start(struct explorer *explorer, const struct frame *frame)
{
    struct path *path = new_path(explorer);

    emulator_init(&path->emulator, &frame->registers);
    add_untouched_registers(explorer->view, frame, &path->emulator);
    if (!space_function_bounds(explorer->view->process->space, frame_code_address(frame),
                               &path->start, &path->end)) {
        path->start = 0;
        path->end = UINT64_MAX;
    }
    return path;
}

const struct invocation *explore(struct explorer *explorer, const struct path *first,
                                 struct step_budget *budget)
{
    int64_t before = explorer->steps;
    struct invocation *invocation =
        new_invocation(explorer, before + MIN(budget->left, explorer->visitor->most_steps));

    /* A return address at the function's end belongs to a call that does not return. */
    if (first->emulator.pc < first->end)
        run_invocation(invocation, first);
    budget->left -= explorer->steps - before;
    return invocation;
}

void explorer_deinit(struct explorer *explorer)
{
    arena_deinit(&explorer->arena);
}

struct value path_argument(const struct explorer *explorer, const struct path *path, size_t index)
{
    return emulator_get(&path->emulator, explorer->view->process->arch->argument_registers[index]);
}
