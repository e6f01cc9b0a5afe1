#include "inspector/holders/holds/replay.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "unwind/symbols/symbols.h"

enum {
    /* At -O0, std::scoped_lock and Rust's Mutex::lock are this many calls from the lock's word. */
    MOST_DEPTH = 10,
    /* For one call with its callees. std::lock at -O0 is the longest that must fit. */
    CALL_STEPS = 24000,
    /* Each keeps a whole state, so this bounds the memory. */
    MOST_BLOCKS = 2000,
    /* How much longer a merge takes than an instruction. */
    MERGE_STEPS = 4,
    /* An unlock takes the lock first, and a wait on a condition takes it second. */
    LOCK_ARGUMENTS = 2,
};

/* Straight code that begins where some branch leads. */
struct block {
    uint64_t pc;
    bool pending, leads_to_goal;
    bool leads_on; /* to the goal by way of another block, or of itself again */
    struct LIST_OF(struct block *) sources;
    struct replay_state state;
};

/* One call of a function. */
struct run {
    struct replay *replay;
    struct arena *arena;
    size_t frame;
    unsigned depth;
    uint64_t code; /* if it is a callee: the call in the frame's function that it comes from */
    uint64_t start, end, entry_sp;
    int64_t budget_floor;
    bool cut_short;

    uint64_t goal;            /* the frame's pc, if that is where it is to get */
    bool surveys;             /* it only finds the ways to the goal, and enters no call */
    const struct run *survey; /* that earlier run */
    uint64_t goal_target;     /* of the call at the goal */

    struct map by_pc;
    struct LIST_OF(struct block *) blocks;
    struct block *current;
    struct replay_state *arrived, *returned;
};

static void run_blocks(struct run *run, const struct replay_state *entry);

bool is_libc_code(const struct process *process, uint64_t code)
{
    struct module *module = space_module_at(process->space, code);

    return module && process_classify_frame(process, module, NULL) == FRAME_LIBRARY;
}

static bool merge(struct replay_state *state, const struct replay_state *other)
{
    bool changed = machine_merge(&state->machine, &other->machine);

    return acquires_merge(&state->acquires, &other->acquires) || changed;
}

static void collect(struct run *run, struct replay_state **all, const struct replay_state *state)
{
    if (*all)
        merge(*all, state);
    else
        *all = arena_copy(run->arena, state, sizeof *state);
}

static void go_to(struct run *run, const struct replay_state *state)
{
    uint64_t pc = state->machine.emulator.pc;
    struct block *block = map_get(&run->by_pc, pc);

    if (run->survey) {
        const struct block *surveyed = map_get(&run->survey->by_pc, pc);
        if (!surveyed || !surveyed->leads_to_goal)
            return;
    }
    run->replay->budget->left -= MERGE_STEPS;
    if (block) {
        block->pending |= merge(&block->state, state);
    } else if (run->blocks.count < MOST_BLOCKS) {
        block = arena_new(run->arena, struct block);
        block->pc = pc;
        block->pending = true;
        block->state = *state;
        map_put(run->arena, &run->by_pc, pc, block);
        list_add(run->arena, &run->blocks, block);
    } else {
        run->cut_short = true;
        return;
    }
    if (run->surveys && run->current)
        list_add(run->arena, &block->sources, run->current);
}

static bool report(struct run *run, struct replay_state *state, uint64_t pc,
                   const struct lock_event *event)
{
    return !event->kind || run->surveys ||
           run->replay->on_event(run->replay, &state->acquires, run->frame,
                                 run->depth ? run->code : pc, event);
}

/* A callee that is too long must leave its caller enough to finish. */
static int64_t callee_floor(const struct run *run)
{
    int64_t left = run->replay->budget->left;

    return MAX(run->budget_floor + (left - run->budget_floor) / 4, left - CALL_STEPS);
}

/* Even a short function is cut short if it is first met where its caller's steps run out. */
static bool is_worth_trying(const struct run *run, const struct callee *callee)
{
    const int64_t *failed_in = map_get(&run->replay->too_long, callee->address);

    return !failed_in || run->replay->budget->left - callee_floor(run) > 4 * *failed_in;
}

/* A call that is not followed may release a lock that it is given, as a wait does. */
static void skip_unexplored(struct run *run, struct replay_state *state)
{
    const struct arch *arch = run->replay->view->process->arch;

    for (size_t i = 0; i < LOCK_ARGUMENTS; i++) {
        struct value argument = emulator_get(&state->machine.emulator, arch->argument_registers[i]);
        if (argument.known && argument.bits)
            acquires_doubt_lock(&state->acquires, argument.bits);
    }
    run->replay->unexplored = true;
    machine_skip_call(&state->machine, arch);
}

static bool run_callee(struct run *run, struct replay_state *state, uint64_t pc,
                       const struct callee *callee)
{
    struct replay *replay = run->replay;
    const struct arch *arch = replay->view->process->arch;
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct run inner = { .replay = replay,
                         .arena = &arena,
                         .frame = run->frame,
                         .depth = run->depth + 1,
                         .code = run->depth ? run->code : pc,
                         .start = callee->start,
                         .end = callee->end,
                         .budget_floor = callee_floor(run) };
    struct replay_state *entry = arena_copy(&arena, state, sizeof *state);
    int64_t steps = replay->budget->left - inner.budget_floor;

    emulator_enter_call(&entry->machine.emulator, arch, &arena, callee->address);
    entry->machine.emulator.stores = NULL;
    run_blocks(&inner, entry);
    if (inner.cut_short) {
        map_put(&replay->arena, &replay->too_long, callee->address,
                arena_copy(&replay->arena, &steps, sizeof steps));
        skip_unexplored(run, state);
    } else if (inner.returned) {
        machine_return(&state->machine, arch, &inner.returned->machine);
        state->acquires = inner.returned->acquires;
    }
    return inner.cut_short || inner.returned;
}

/* Leaves the state as it is after the call. False if the way ends. */
static bool follow_call(struct run *run, struct replay_state *state, uint64_t pc,
                        struct value target)
{
    struct replay *replay = run->replay;
    struct process *process = replay->view->process;
    const struct emulator *emulator = &state->machine.emulator;
    const struct callee *callee = target.known ? find_callee(process, target.bits) : NULL;
    struct lock_event event = { 0 };

    if (callee && !callee->returns)
        return false;
    if (callee && !run->surveys)
        event = event_of_call(replay->awaited, callee->name,
                              emulator_get(emulator, process->arch->argument_registers[0]),
                              emulator_get(emulator, process->arch->argument_registers[1]));
    /* libc gives back what it takes, except for a stream's lock. */
    if (!run->surveys && !event.kind &&
        (!callee || !is_libc_code(process, callee->address) ||
         string_matches(callee->name, "*flockfile *funlockfile"))) {
        if (callee && callee->address && run->depth < MOST_DEPTH && is_worth_trying(run, callee))
            return run_callee(run, state, pc, callee);
        skip_unexplored(run, state);
        return true;
    }
    machine_skip_call(&state->machine, process->arch);
    return report(run, state, pc, &event);
}

static bool is_tail_call(const struct run *run, const struct replay_state *state, uint64_t target)
{
    struct value sp =
        emulator_get(&state->machine.emulator, run->replay->view->process->arch->stack_pointer);

    /* A jump that leaves the function with its frame in place goes to its cold part. */
    return (target < run->start || target >= run->end) && sp.known && sp.bits == run->entry_sp;
}

static void follow_jump(struct run *run, struct replay_state *state, uint64_t pc)
{
    uint64_t target = state->machine.emulator.pc;

    if (!is_tail_call(run, state, target)) {
        go_to(run, state);
    } else if (!run->goal) {
        struct replay_state *after = arena_copy(run->arena, state, sizeof *state);
        if (follow_call(run, after, pc, (struct value){ target, true }))
            collect(run, &run->returned, after);
    }
}

/* A switch may go to whatever follows a jump or a return in its function. */
static void follow_switch(struct run *run, struct replay_state *state)
{
    struct replay *replay = run->replay;
    bool is_case = false;

    for (uint64_t pc = run->start; pc < run->end && replay->budget->left-- > run->budget_floor;) {
        const struct instruction *instruction = code_reader_get(&replay->view->process->code, pc);
        if (!instruction)
            return;
        state->machine.emulator.pc = pc;
        if (is_case)
            go_to(run, state);
        pc += instruction->length;

        const struct operation *last = instruction->operations + instruction->count - 1;
        is_case = instruction->count && (last->kind == OP_RETURN || last->kind == OP_TRAP ||
                                         (last->kind == OP_JUMP && last->condition == IF_ALWAYS));
    }
}

static void follow_indirect(struct run *run, struct replay_state *state, uint64_t pc,
                            struct value target)
{
    bool inside = target.known && target.bits >= run->start && target.bits < run->end;

    /* A table's entry is stale, as all memory is. In a callee, its index is often a constant. */
    if (target.known && (!inside || run->depth)) {
        state->machine.emulator.pc = target.bits;
        follow_jump(run, state, pc);
    } else if (run->goal) {
        follow_switch(run, state);
    } else {
        run->cut_short = true;
    }
}

static void follow_branch(struct run *run, struct replay_state *state, uint64_t pc,
                          const struct step *step, bool stale)
{
    const struct emulator before = state->machine.emulator;

    for (int taken = 0; taken < 2; taken++) {
        if (step->taken.known && !stale && !run->surveys && step->taken.bits != (uint64_t)taken)
            continue;
        state->machine.emulator = before;
        if (!step->taken.known)
            emulator_take_branch(&state->machine.emulator, step, taken);
        else if (taken)
            state->machine.emulator.pc = step->target.bits;
        follow_jump(run, state, pc);
    }
}

/* False if what follows is all in the future, as it cannot come back to the goal. */
static bool arrive(struct run *run, const struct replay_state *state, struct value target)
{
    const struct block *surveyed =
        run->survey ? map_get(&run->survey->by_pc, run->current->pc) : NULL;

    run->current->leads_to_goal = true;
    run->goal_target = target.known ? target.bits : 0;
    collect(run, &run->arrived, state);
    return !surveyed || surveyed->leads_on;
}

/* False at the end of the block. */
static bool take_step(struct run *run, struct replay_state *state)
{
    const struct thread_view *view = run->replay->view;
    const struct frame *frame = &view->frames.items[run->frame];
    const struct emulator *emulator = &state->machine.emulator;
    uint64_t pc = emulator->pc;
    const struct instruction *instruction = code_reader_get(&view->process->code, pc);
    struct step step;

    if (!instruction) {
        run->cut_short = true;
        return false;
    }
    if (frame->exact_pc && pc == run->goal && !arrive(run, state, (struct value){ 0 }))
        return false;
    bool stale = machine_step(&state->machine, view, run->arena, &step);
    if (run->survey)
        machine_recall(&state->machine, view, frame, &run->survey->arrived->machine, pc,
                       &step.access);

    struct lock_event event =
        event_of_access(run->replay->awaited, &state->acquires, &view->memory, &step.access, stale);
    if (!report(run, state, pc, &event))
        return false;
    switch (step.flow) {
    case FLOW_CALL:
        if (!frame->exact_pc && emulator->pc == run->goal && !arrive(run, state, step.target))
            return false;
        return follow_call(run, state, pc, step.target) && emulator->pc != run->end;
    case FLOW_BRANCH:
        follow_branch(run, state, pc, &step, stale);
        return false;
    case FLOW_INDIRECT:
        follow_indirect(run, state, pc, step.target);
        return false;
    case FLOW_RETURN:
        collect(run, &run->returned, state);
        return false;
    case FLOW_STOP:
        return false;
    default:
        if (emulator->pc == pc + instruction->length)
            return true;
        follow_jump(run, state, pc);
        return false;
    }
}

/* In the order of the code, most blocks are run once, after all that lead to them. */
static struct block *next_block(const struct run *run)
{
    struct block *first = NULL;

    list_each(block, &run->blocks)
        if ((*block)->pending && (!first || (*block)->pc < first->pc))
            first = *block;
    return first;
}

static void run_blocks(struct run *run, const struct replay_state *entry)
{
    struct step_budget *budget = run->replay->budget;
    struct replay_state *state = arena_new(run->arena, struct replay_state);

    if (!run->entry_sp)
        run->entry_sp =
            emulator_get(&entry->machine.emulator, run->replay->view->process->arch->stack_pointer)
                .bits;
    go_to(run, entry);
    while (!run->cut_short && (run->current = next_block(run))) {
        run->current->pending = false;
        *state = run->current->state;
        do
            run->cut_short |= budget->left-- <= run->budget_floor;
        while (!run->cut_short && take_step(run, state));
    }
}

static void mark_ways_to_goal(struct run *survey)
{
    struct LIST_OF(struct block *) marked = { 0 };

    list_each(block, &survey->blocks)
        if ((*block)->leads_to_goal)
            list_add(survey->arena, &marked, *block);
    for (size_t i = 0; i < marked.count; i++)
        list_each(source, &marked.items[i]->sources) {
            if (!(*source)->leads_to_goal)
                list_add(survey->arena, &marked, *source);
            (*source)->leads_to_goal = (*source)->leads_on = true;
        }
}

/* False if the function's extent or its caller's stack pointer is unknown. */
static bool start_run(struct replay *replay, size_t index, struct arena *arena, struct run *ret)
{
    const struct process *process = replay->view->process;
    const struct frame *frame = &replay->view->frames.items[index];
    bool call_pushes = process->arch->link_register == REGISTER_NONE;

    *ret = (struct run){ .replay = replay,
                         .arena = arena,
                         .frame = index,
                         .entry_sp = frame->cfa - (call_pushes ? sizeof(uint64_t) : 0) };
    return frame->cfa && !frame->guessed &&
           space_function_bounds(process->space, frame_code_address(frame), &ret->start, &ret->end);
}

/* The arguments are the caller's, unless a tail call came between. */
static void enter_function(const struct run *run, struct machine *machine, uint64_t target)
{
    const struct thread_view *view = run->replay->view;
    const struct arch *arch = view->process->arch;
    const struct frame *frame = &view->frames.items[run->frame];
    struct registers registers = { 0 };

    if (target && find_callee(view->process, target)->address == run->start)
        registers = emulator_registers(&machine->emulator);
    registers.pc = run->start;
    registers.thread_pointer = frame->registers.thread_pointer;
    register_set(&registers, arch->stack_pointer, run->entry_sp);
    *machine = (struct machine){ .stack_floor = frame->registers.value[arch->stack_pointer] };
    emulator_init(&machine->emulator, &registers);
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        machine->stale[number] = number != arch->stack_pointer;
}

bool replay_to_pc(struct replay *replay, size_t frame, struct replay_state *state, uint64_t *target)
{
    const struct registers *registers = &replay->view->frames.items[frame].registers;
    unsigned stack_pointer = replay->view->process->arch->stack_pointer;
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    uint64_t called = *target;
    struct run survey;

    *target = 0;
    if (!start_run(replay, frame, &arena, &survey))
        return false;
    enter_function(&survey, &state->machine, called);
    survey.goal = registers->pc;

    struct run run = survey;
    survey.surveys = true;
    run_blocks(&survey, state);
    if (survey.cut_short || !survey.arrived)
        return false;

    /* In a function's cold part, what passed for the start was not. */
    struct value sp = emulator_get(&survey.arrived->machine.emulator, stack_pointer);
    if (sp.known && sp.bits != registers->value[stack_pointer])
        return false;
    mark_ways_to_goal(&survey);
    run.survey = &survey;
    run_blocks(&run, state);
    if (run.cut_short || !run.arrived)
        return false;
    *state = *run.arrived;
    *target = run.goal_target;
    return true;
}

bool replay_from_pc(struct replay *replay, size_t frame)
{
    const struct registers *registers = &replay->view->frames.items[frame].registers;
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct replay_state *state = arena_new(&arena, struct replay_state);
    struct run run;

    if (!start_run(replay, frame, &arena, &run)) {
        replay->unexplored = true;
        return false;
    }
    state->machine.stack_floor = registers->value[replay->view->process->arch->stack_pointer];
    emulator_init(&state->machine.emulator, registers);
    if (registers->pc < run.end)
        run_blocks(&run, state);
    replay->unexplored |= run.cut_short;
    return run.returned;
}
