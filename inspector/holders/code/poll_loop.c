#include "inspector/holders/code/poll_loop.h"

#include "inspector/holders/code/callee.h"
#include "inspector/model/thread_view.h"
#include "unwind/symbols/symbols.h"

/* A loop that only polls is small. One that exceeds these limits is taken to do real work. */
enum {
    LOOP_FRAMES = 4,      /* the thread may be in a yield or a nap, a few calls below the loop */
    MOST_STEPS = 400,     /* instructions in one turn */
    MOST_CALL_DEPTH = 2,  /* a try-lock function, and the atomic operation that it calls */
    LONGEST_HELPER = 160, /* bytes of code in either of those */
};

struct turn {
    struct process *process;
    const struct memory *memory;
    struct arena arena;
    struct map visited;
    uint64_t stack_low, stack_high; /* the frame's own variables, which are not what it polls */
    struct emulator emulator;
    unsigned depth;
    struct polled_word word;
    struct emulator *leaving; /* the way out of the branch that tests the word */
    uint64_t sought;          /* the word, once a first turn has shown it */
    struct registers next_try;
};

static void note_access(struct turn *turn, const struct access *access)
{
    const struct mapping *mapping = space_mapping_at(turn->process->space, access->address);
    bool is_local = access->address >= turn->stack_low && access->address < turn->stack_high;

    if (access->kind == ACCESS_NONE || access->kind == ACCESS_STORE || is_local || !mapping ||
        !mapping->writable || turn->word.atomic || (turn->depth && access->kind == ACCESS_LOAD))
        return;
    /* A turn may end by reading the word again, which leaves the way out as it was. */
    if (access->address != turn->word.address)
        turn->leaving = NULL;
    turn->word = (struct polled_word){ .address = access->address,
                                       .size = access->size,
                                       .atomic = access->kind != ACCESS_LOAD };
}

/* `before` is the frame's own code, just ahead of the access or of the call that makes it. */
static void note_try(struct turn *turn, const struct emulator *before, const struct access *access)
{
    if (!turn->next_try.pc && turn->sought && access->kind && access->address == turn->sought)
        turn->next_try = emulator_registers(before);
}

/* Short callees are entered, since an atomic operation may be a call. */
static void take_call(struct turn *turn, struct value target)
{
    const struct callee *callee = target.known ? find_callee(turn->process, target.bits) : NULL;

    if (callee && callee->end - callee->start <= LONGEST_HELPER && turn->depth < MOST_CALL_DEPTH) {
        emulator_enter_call(&turn->emulator, turn->process->arch, &turn->arena, callee->address);
        turn->depth++;
    } else {
        emulator_skip_call(&turn->emulator, turn->process->arch);
    }
}

/* Where it cannot be told, backwards is the way that stays in a loop. */
static bool is_taken(const struct step *branch, uint64_t next)
{
    return branch->taken.known ? branch->taken.bits : branch->target.bits < next;
}

static void take_branch(struct turn *turn, const struct step *step)
{
    uint64_t next = turn->emulator.pc;
    bool taken = is_taken(step, next);

    if (turn->word.address && !turn->leaving && !turn->depth) {
        turn->leaving = arena_copy(&turn->arena, &turn->emulator, sizeof turn->emulator);
        turn->leaving->pc = taken ? next : step->target.bits;
    }
    turn->emulator.pc = taken ? step->target.bits : next;
}

/* A thread that is caught awake in such a loop is not spinning. */
static bool sleeps_on_futex(const struct turn *turn, const struct step *step)
{
    struct system_call call;

    if (step->flow != FLOW_SYSTEM_CALL || !step->target.known)
        return false;
    arch_identify_call(turn->process->arch, (int)step->target.bits, &call);
    return call.kind == CALL_FUTEX;
}

/* True if it comes round to where it has been, and false if it leaves the frame. */
static bool run_turn(struct turn *turn, bool until_atomic)
{
    struct emulator before = turn->emulator;
    struct step step;

    for (int i = 0; i < MOST_STEPS && !(until_atomic && turn->word.atomic); i++) {
        if (!turn->depth && map_get(&turn->visited, turn->emulator.pc))
            return true;
        map_put(&turn->arena, &turn->visited, turn->emulator.pc, turn);
        if (!turn->depth)
            before = turn->emulator;
        emulator_step(&turn->emulator, &turn->process->code, turn->memory, &turn->arena, &step);
        note_try(turn, &before, &step.access);
        note_access(turn, &step.access);
        if (step.flow == FLOW_BRANCH) {
            take_branch(turn, &step);
        } else if (step.flow == FLOW_CALL) {
            take_call(turn, step.target);
        } else if (step.flow == FLOW_RETURN || step.flow == FLOW_INDIRECT) {
            if (!step.target.known || (step.flow == FLOW_RETURN && turn->depth-- == 0))
                return false;
            turn->emulator.pc = step.target.bits;
        } else if (step.flow == FLOW_STOP || sleeps_on_futex(turn, &step)) {
            return false;
        }
    }
    return false;
}

static bool find_in_frame(const struct thread_view *view, const struct frame *frame,
                          struct polled_word *ret)
{
    enum { CALLEES_STACK = 4096 };
    struct process *process = view->process;
    uint64_t sp = frame->registers.value[process->arch->stack_pointer];
    struct turn turn = { .process = process,
                         .memory = &view->memory,
                         .stack_low = sp - CALLEES_STACK,
                         .stack_high = frame->cfa ? frame->cfa : sp };

    emulator_init(&turn.emulator, &frame->registers);
    /* Twice, since the thread may have been stopped between reading the word and testing it. */
    bool loops = run_turn(&turn, false);
    turn.visited = (struct map){ 0 };
    turn.sought = turn.word.address;
    loops = loops && run_turn(&turn, false) && turn.word.address;
    *ret = turn.word;
    if (turn.sought == ret->address)
        ret->next_try = turn.next_try;

    /* A careful spinlock only reads while it waits, and writes once the word has changed. */
    if (loops && !ret->atomic && turn.leaving) {
        turn.emulator = *turn.leaving;
        turn.visited = (struct map){ 0 };
        run_turn(&turn, true);
        ret->atomic = turn.word.atomic && turn.word.address == ret->address;
    }
    arena_deinit(&turn.arena);
    return loops;
}

bool find_polled_word(struct thread *thread, struct polled_word *ret)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    const struct frames *frames = &view.frames;
    size_t long_functions = 0;

    /*
     * Below two long functions it is at work, and an atomic in an outer loop may be a reference
     * count (tests/cases/leads/zim_compressor_loop.cc).
     */
    for (size_t i = 0; i < frames->count && i < LOOP_FRAMES && long_functions < 2; i++) {
        const struct callee *function =
            find_callee(thread->process, frame_code_address(&frames->items[i]));
        long_functions += thread->snapshot->call.kind == CALL_NONE &&
                          function->end - function->start > LONGEST_HELPER;
        if (find_in_frame(&view, &frames->items[i], ret)) {
            ret->frame = i;
            return true;
        }
    }
    return false;
}

bool comes_straight_back(struct thread *thread, uint64_t word, unsigned size, uint64_t when_free)
{
    enum { SHORT_TURN = 2000, TAKE_RELEASE_TAKE = 3 };
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct process *process = thread->process;
    struct emulator emulator;
    struct step step;
    int writes = 0;

    emulator_init(&emulator, &thread->snapshot->registers);
    emulator_store(&emulator, &arena, word, size, (struct value){ when_free, true });
    for (int i = 0; i < SHORT_TURN && writes < TAKE_RELEASE_TAKE; i++) {
        emulator_step(&emulator, &process->code, &view.memory, &arena, &step);
        writes += step.access.kind >= ACCESS_STORE && step.access.address == word;
        bool jumps = step.flow == FLOW_RETURN || step.flow == FLOW_INDIRECT;
        if (step.flow == FLOW_STOP || (step.flow == FLOW_SYSTEM_CALL && writes) ||
            ((jumps || step.flow == FLOW_CALL) && !step.target.known))
            return false;
        if (step.flow == FLOW_CALL)
            emulator_enter_call(&emulator, process->arch, &arena, step.target.bits);
        else if (jumps || (step.flow == FLOW_BRANCH && is_taken(&step, emulator.pc)))
            emulator.pc = step.target.bits;
    }
    return writes == TAKE_RELEASE_TAKE;
}
