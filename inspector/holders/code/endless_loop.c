#include "inspector/holders/code/endless_loop.h"

#include <errno.h>
#include <sys/param.h>

#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "inspector/model/thread_view.h"

enum {
    /* Enough for a turn of 2,000 instructions. */
    MOST_STEPS = 6200,
    LIBRARY_FRAMES = 6, /* between the system call of a sleep and its caller */
    TEST_DISTANCE = 5,  /* instructions from a load to the branch that tests it */
    STORE_DISTANCE = 8, /* from arithmetic in vector registers to the store of its result */
};

/* Functions that are not run, since they enter the kernel or read the thread's own storage. */
enum shortcut { SHORTCUT_NONE, SHORTCUT_SLEEP, SHORTCUT_PASS, SHORTCUT_TRY, SHORTCUT_QUERY };

static const char *const shortcut_names[] = {
    [SHORTCUT_SLEEP] = "*nanosleep usleep sleep __sleep thrd_sleep",
    [SHORTCUT_PASS] = "*sched_yield thrd_yield *pthread_mutex_lock *pthread_mutex_unlock",
    [SHORTCUT_TRY] = "*pthread_mutex_trylock",
    [SHORTCUT_QUERY] =
        "access *__access *faccessat stat lstat *stat64 flock *__flock mkdir __mkdir",
};

struct run {
    const struct thread_view *view;
    struct arena arena;
    struct emulator now;
    int64_t answer; /* that each query is taken to give */
    bool asked;

    /* Brent's method: each state is compared with one that is kept for twice as long each time. */
    struct emulator kept;
    struct LIST_OF(struct access) writes, tested, results; /* since then, as are the next three */
    struct endless_loop loop;
    bool computes;
    uint64_t lowest_pc;

    struct access last_load;
    int since_load;
    int result_due; /* instructions within which a store may be of a vector's result */
};

static enum shortcut classify(const char *function)
{
    for (size_t i = SHORTCUT_SLEEP; function && i < COUNT_OF(shortcut_names); i++)
        if (string_matches(function, shortcut_names[i]))
            return (enum shortcut)i;
    return SHORTCUT_NONE;
}

static void set_result(struct run *run, enum shortcut shortcut)
{
    const struct arch *arch = run->view->process->arch;
    int64_t result = shortcut == SHORTCUT_TRY     ? EBUSY
                     : shortcut == SHORTCUT_QUERY ? run->answer
                                                  : 0;

    emulator_skip_call(&run->now, arch);
    emulator_set(&run->now, arch->result_register, (struct value){ (uint64_t)result, true });
}

/* Goes to a function's first instruction, or straight back from it. False if that cannot be told.
 */
static bool arrive(struct run *run, uint64_t target)
{
    const struct arch *arch = run->view->process->arch;
    const struct callee *callee = find_callee(run->view->process, target);
    enum shortcut shortcut = classify(callee->name);
    struct value first = emulator_get(&run->now, arch->argument_registers[0]);
    struct value sp = emulator_get(&run->now, arch->stack_pointer), back;

    run->now.pc = target;
    if (!shortcut)
        return true;
    if (arch->link_register != REGISTER_NONE) {
        back = emulator_get(&run->now, arch->link_register);
    } else {
        back = emulator_load(&run->now, &run->view->memory, sp.bits, sizeof sp.bits);
        sp.bits += sizeof sp.bits;
        emulator_set(&run->now, arch->stack_pointer, sp);
    }
    run->loop.sleeps |= shortcut == SHORTCUT_SLEEP;
    run->loop.asks_for_file |= shortcut == SHORTCUT_QUERY;
    run->asked |= shortcut == SHORTCUT_QUERY;
    run->loop.tries |= shortcut == SHORTCUT_TRY;
    if (shortcut == SHORTCUT_TRY && first.known)
        run->loop.tried_mutex = first.bits;
    set_result(run, shortcut);
    run->now.pc = back.bits;
    return back.known;
}

/* Whether that way leads straight to a call that never returns, as a stack protector's does. */
static bool is_fatal_way(struct run *run, const struct step *branch, bool taken)
{
    enum { MOST_BEFORE_CALL = 6 };
    struct process *process = run->view->process;
    struct emulator way = run->now;
    struct step step = { .flow = FLOW_NEXT };

    emulator_take_branch(&way, branch, taken);
    for (int i = 0; i < MOST_BEFORE_CALL && step.flow == FLOW_NEXT; i++)
        emulator_step(&way, &process->code, &run->view->memory, &run->arena, &step);
    return step.flow == FLOW_CALL && step.target.known &&
           !find_callee(process, step.target.bits)->returns;
}

static bool take_branch(struct run *run, const struct step *step)
{
    bool taken = step->taken.bits;

    if (!step->taken.known) {
        taken = is_fatal_way(run, step, false);
        if (taken == is_fatal_way(run, step, true))
            return false;
    }
    if (run->last_load.kind && run->since_load <= TEST_DISTANCE)
        list_add(&run->arena, &run->tested, run->last_load);
    emulator_take_branch(&run->now, step, taken);
    return true;
}

static void note_access(struct run *run, const struct access *access)
{
    run->since_load++;
    if (access->kind == ACCESS_STORE || access->kind == ACCESS_ATOMIC)
        list_add(&run->arena, &run->writes, *access);
    if (access->kind != ACCESS_NONE && access->kind != ACCESS_STORE) {
        run->last_load = *access;
        run->since_load = 0;
    }
}

/*
 * The emulator does not compute in vectors. Such a result is taken to be what memory holds already,
 * and goes into the digest, so that the next look shows whether that was so.
 */
static void keep_memory_for_result(struct run *run, const struct access *access,
                                   const struct overlay *stores_before)
{
    if (run->result_due-- <= 0 || access->kind != ACCESS_STORE || access->written.known)
        return;
    run->now.stores = stores_before;
    list_add(&run->arena, &run->results, *access);
}

/* False if the thread's way cannot be followed any further. */
static bool advance(struct run *run)
{
    struct process *process = run->view->process;
    const struct instruction *instruction = code_reader_get(&process->code, run->now.pc);
    const struct overlay *stores = run->now.stores;
    struct step step;

    if (instruction && instruction->computes_in_vectors) {
        run->computes = true;
        run->result_due = STORE_DISTANCE;
    }
    if (run->now.pc < run->lowest_pc)
        run->lowest_pc = run->now.pc;
    emulator_step(&run->now, &process->code, &run->view->memory, &run->arena, &step);
    note_access(run, &step.access);
    keep_memory_for_result(run, &step.access, stores);
    if (step.flow == FLOW_NEXT)
        return true;
    if (step.flow == FLOW_BRANCH)
        return take_branch(run, &step);
    if (step.flow == FLOW_SYSTEM_CALL || step.flow == FLOW_STOP || !step.target.known)
        return false;
    run->last_load.kind = ACCESS_NONE;
    if (step.flow == FLOW_RETURN) {
        run->now.pc = step.target.bits;
        return true;
    }
    if (step.flow == FLOW_CALL)
        emulator_enter_call(&run->now, process->arch, &run->arena, step.target.bits);
    return arrive(run, step.target.bits);
}

static bool values_agree(struct value a, struct value b)
{
    return a.known == b.known && (!a.known || a.bits == b.bits);
}

static struct value load(const struct run *run, const struct emulator *state,
                         const struct access *access)
{
    return emulator_load(state, &run->view->memory, access->address, access->size);
}

static bool is_back(const struct run *run)
{
    if (run->now.pc != run->kept.pc)
        return false;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!values_agree(emulator_get(&run->now, number), emulator_get(&run->kept, number)))
            return false;
    list_each(write, &run->writes)
        if (!values_agree(load(run, &run->now, write), load(run, &run->kept, write)))
            return false;
    return true;
}

static bool is_stored_to(const struct run *run, uint64_t address)
{
    list_each(write, &run->writes)
        if (write->kind == ACCESS_STORE && address - write->address < write->size)
            return true;
    return false;
}

/* The digest is a sum, since another sample will enter the same turn at another place. */
static void describe_turn(struct run *run)
{
    struct map counted = { 0 };

    run->loop.digest = hash_word(run->lowest_pc, run->loop.tried_mutex);
    list_each(result, &run->results) {
        uint64_t bytes = 0;
        memory_read(&run->view->memory, result->address, &bytes, MIN(result->size, sizeof bytes));
        run->loop.digest += hash_word(result->address, bytes);
    }
    list_each(word, &run->tested) {
        const struct mapping *mapping = space_mapping_at(run->view->process->space, word->address);
        if (!mapping || !mapping->writable || is_stored_to(run, word->address) ||
            map_get(&counted, word->address))
            continue;
        map_put(&run->arena, &counted, word->address, word);
        run->loop.digest += hash_word(word->address, load(run, &run->now, word).bits);
        run->loop.polled_word = word->address;
    }
    run->loop.polled_words = (unsigned)counted.count;
}

static bool comes_round(struct run *run, struct step_budget *budget)
{
    for (int steps = 0, keep_at = 0; steps < MOST_STEPS && budget->left-- > 0; steps++) {
        if (steps == keep_at) {
            keep_at = 2 * keep_at + 1;
            run->kept = run->now;
            run->writes.count = run->tested.count = run->results.count = 0;
            run->loop = (struct endless_loop){ 0 };
            run->computes = false;
            run->lowest_pc = UINT64_MAX;
        }
        if (!advance(run))
            return false;
        if (is_back(run)) {
            describe_turn(run);
            /* Nothing shows whether a result that stays in a vector register changes. */
            return !run->computes || run->results.count;
        }
    }
    return false;
}

/* Starts behind the outermost call that has a shortcut. False if the thread is in another call. */
static bool start(struct run *run, const struct thread *thread)
{
    const struct frames *frames = &run->view->frames;
    enum shortcut outermost = SHORTCUT_NONE;
    size_t first = 0;

    for (size_t i = 0; i + 1 < frames->count && i < LIBRARY_FRAMES; i++) {
        enum shortcut shortcut = classify(stack_function(thread->process->space, thread->stack, i));
        outermost = shortcut ? shortcut : outermost;
        first = shortcut ? i + 1 : first;
    }
    if (!frames->count ||
        (!outermost && (!thread->snapshot->running || thread->snapshot->in_kernel)))
        return false;
    emulator_init(&run->now, &frames->items[first].registers);
    if (outermost)
        set_result(run, outermost);
    return true;
}

bool find_endless_loop(const struct thread *thread, struct step_budget *budget,
                       struct endless_loop *ret)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    bool found = false, asked = true;

    /* It may be waiting for a file to come, or to go. */
    for (int64_t answer = -1; answer <= 0 && asked && !found; answer++) {
        struct run run = { .view = &view, .answer = answer };
        found = start(&run, thread) && comes_round(&run, budget);
        asked = run.asked;
        *ret = run.loop;
        arena_deinit(&run.arena);
    }
    return found;
}
