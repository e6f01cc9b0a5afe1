#include "inspector/holders/vector_loop.h"

/* A spin's loop spans 512 bytes at most (progress.c), and each way through it is tried. */
enum { MOST_STEPS = 1024 };

struct loop_search {
    struct process *process;
    struct arena arena;
    struct map visited;
    struct LIST_OF(struct machine) paths; /* that are yet to be followed */
    uint64_t start;
    int steps;
    bool met_vectors;
};

/* Follows one path. True if it comes back to the start with no vector instruction on the way. */
static bool comes_back(struct loop_search *search, struct machine machine)
{
    struct process *process = search->process;
    struct step step;

    while (search->steps++ < MOST_STEPS && !map_get(&search->visited, machine.pc)) {
        const struct instruction *instruction = code_reader_get(&process->code, machine.pc);
        if (instruction && instruction->computes_in_vectors) {
            search->met_vectors = true;
            return false;
        }
        map_put(&search->arena, &search->visited, machine.pc, search);
        machine_step(&machine, &process->code, &search->arena, &step);
        if (step.flow == FLOW_BRANCH) {
            if (!step.taken.known)
                machine_take_branch(list_add(&search->arena, &search->paths, machine), &step, true);
            machine_take_branch(&machine, &step, step.taken.known && step.taken.bits);
        } else if (step.flow == FLOW_CALL) {
            machine_skip_call(&machine, process->arch);
        } else if (step.flow == FLOW_RETURN || step.flow == FLOW_INDIRECT) {
            if (!step.target.known)
                return false;
            machine.pc = step.target.bits;
        } else if (step.flow == FLOW_STOP) {
            return false;
        }
        if (machine.pc == search->start)
            return true;
    }
    return machine.pc == search->start;
}

bool loops_in_vector_registers(struct thread *thread)
{
    const struct registers *registers = &thread->snapshot->registers;
    struct loop_search search = { .process = thread->process, .start = registers->pc };
    struct machine first;
    bool plain = false;

    thread->process->overlay = &thread->snapshot->stack;
    machine_init(&first, registers);
    list_add(&search.arena, &search.paths, first);
    while (!plain && search.paths.count)
        plain = comes_back(&search, search.paths.items[--search.paths.count]);
    thread->process->overlay = NULL;
    arena_deinit(&search.arena);
    return !plain && search.met_vectors;
}
