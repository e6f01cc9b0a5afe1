#include "inspector/holders/code/vector_loop.h"
#include "inspector/model/thread_view.h"

/* A spin's loop spans 512 bytes at most (progress.c), and each way through it is tried. */
enum { MOST_STEPS = 1024 };

struct loop_search {
    struct process *process;
    struct memory memory;
    struct arena arena;
    struct map visited;
    struct LIST_OF(struct emulator) paths; /* that are yet to be followed */
    uint64_t start;
    int steps;
    bool met_vectors;
};

/* Follows one path. True if it comes back to the start with no vector instruction on the way. */
static bool comes_back(struct loop_search *search, struct emulator emulator)
{
    struct process *process = search->process;
    struct step step;

    while (search->steps++ < MOST_STEPS && !map_get(&search->visited, emulator.pc)) {
        const struct instruction *instruction = code_reader_get(&process->code, emulator.pc);
        if (instruction && instruction->computes_in_vectors) {
            search->met_vectors = true;
            return false;
        }
        map_put(&search->arena, &search->visited, emulator.pc, search);
        emulator_step(&emulator, &process->code, &search->memory, &search->arena, &step);
        if (step.flow == FLOW_BRANCH) {
            if (!step.taken.known)
                emulator_take_branch(list_add(&search->arena, &search->paths, emulator), &step,
                                     true);
            emulator_take_branch(&emulator, &step, step.taken.known && step.taken.bits);
        } else if (step.flow == FLOW_CALL) {
            emulator_skip_call(&emulator, process->arch);
        } else if (step.flow == FLOW_RETURN || step.flow == FLOW_INDIRECT) {
            if (!step.target.known)
                return false;
            emulator.pc = step.target.bits;
        } else if (step.flow == FLOW_STOP) {
            return false;
        }
        if (emulator.pc == search->start)
            return true;
    }
    return emulator.pc == search->start;
}

bool loops_in_vector_registers(struct thread *thread)
{
    const struct registers *registers = &thread->snapshot->registers;
    struct loop_search search = { .process = thread->process,
                                  .memory = thread_memory(thread),
                                  .start = registers->pc };
    struct emulator first;
    bool plain = false;

    emulator_init(&first, registers);
    list_add(&search.arena, &search.paths, first);
    while (!plain && search.paths.count)
        plain = comes_back(&search, search.paths.items[--search.paths.count]);
    arena_deinit(&search.arena);
    return !plain && search.met_vectors;
}
