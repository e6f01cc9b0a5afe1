/*
 * Registers and memory at one place in a function, as far as all ways to that place agree. Memory
 * that the code has not written is read as it is now. Such a value is "stale": good enough for an
 * address, but not for deciding a branch.
 */
#pragma once

#include "inspector/model/thread_view.h"

/* Enough for the variables of a few nested calls at -O0. The oldest is forgotten. */
enum { MOST_CELLS = 96 };

struct cell {
    uint64_t address, bits;
    uint64_t writer; /* the instruction that wrote it last; 0 if the ways differ */
    uint8_t size;
    bool known, stale;
};

struct machine {
    struct emulator emulator;
    uint64_t writers[REGISTER_COUNT]; /* as in a cell */
    bool stale[SLOT_COUNT], flags_stale;
    uint64_t stack_floor; /* what is just below it now belongs to other calls */
    size_t cell_count;
    struct cell cells[MOST_CELLS];
};

/* Runs one instruction. True if what it computed, or decided by, is stale. */
bool machine_step(struct machine *machine, const struct thread_view *view, struct arena *scratch,
                  struct step *ret);

/*
 * After a step from `pc`. `last` is the machine at the frame's own pc, from an earlier run. If this
 * instruction was the last to write a register or a variable, the frame still has what it wrote.
 */
void machine_recall(struct machine *machine, const struct thread_view *view,
                    const struct frame *frame, const struct machine *last, uint64_t pc,
                    const struct access *access);

/* After a call that was not run: its registers are lost, and it may have written anything. */
void machine_skip_call(struct machine *machine, const struct arch *arch);
/* After a call that was: takes the callee's results and memory, and drops its variables. */
void machine_return(struct machine *machine, const struct arch *arch, const struct machine *callee);

/* Keeps what both agree on. True if that changed `machine`. */
bool machine_merge(struct machine *machine, const struct machine *other);
