/*
 * Runs a target's code without touching the target, over values that are known or not. Loads read
 * the target; stores go to a private overlay. A `struct emulator` is a value: copy it to follow
 * both sides of a branch.
 */
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "unwind/cpu/arch.h"
#include "unwind/cpu/arithmetic.h"
#include "unwind/cpu/decode_cache.h"
#include "unwind/cpu/overlay.h"

/* Decodes each address once. Fill the first three fields and zero the rest. */
struct code_reader {
    const struct arch *arch;
    const struct memory *memory;
    struct decode_cache *shared; /* may be null */
    struct arena arena;
    struct map decoded;
    /* One step asks for the same instruction several times. */
    const struct instruction *latest;
    uint64_t latest_address;
};

void code_reader_deinit(struct code_reader *code);
/* Null if the bytes there are unreadable or no instruction. */
const struct instruction *code_reader_get(struct code_reader *code, uint64_t address);

/* How many more instructions may be run. Whoever starts a search owns one, and passes it down. */
struct step_budget {
    int64_t left;
};

/* That the low `size` bytes of a slot are `bits`. With a size of 0 it says nothing. */
struct equality {
    uint64_t bits;
    uint8_t slot, size;
};

struct emulator {
    uint64_t pc;
    uint64_t slots[SLOT_COUNT];
    uint8_t known_bytes[SLOT_COUNT]; /* how many of the low bytes of each slot are known */
    struct flags flags;
    struct equality compared; /* what "equal" would mean after the previous instruction */
    uint64_t last_load;       /* the address of the latest load, or 0 if unknown */
    const struct overlay *stores;
    const struct overlay *vectors; /* the lanes, as if in memory, so that a copy costs nothing */
};

enum flow {
    FLOW_NEXT,        /* pc has moved on, perhaps by a jump that always goes to a fixed place */
    FLOW_BRANCH,      /* pc is the next instruction; `taken` says whether it jumps to `target` */
    FLOW_INDIRECT,    /* a jump to a computed `target` */
    FLOW_CALL,        /* pc is the return address; see emulator_enter_call and emulator_skip_call */
    FLOW_RETURN,      /* to `target`; pc is unchanged */
    FLOW_SYSTEM_CALL, /* pc has moved on; `target` is the call's number; the result is unknown */
    FLOW_STOP,        /* a trap, or no instruction */
};

/* One instruction's access to memory at a known address. */
struct access {
    enum { ACCESS_NONE, ACCESS_LOAD, ACCESS_EXCLUSIVE_LOAD, ACCESS_STORE, ACCESS_ATOMIC } kind;
    uint64_t size; /* over 8 for a vector, a pair or a string, and then `written` is unknown */
    uint64_t address;
    struct value expected; /* what a compare-and-swap wants to find; unknown for other writes */
    struct value written;  /* for a compare-and-swap, what it would write */
};

struct step {
    enum flow flow;
    struct value target, taken;
    struct equality implies[2]; /* of a branch: if it is not taken, and if it is */
    struct access access;       /* the write, if there was one; or else the last load */
};

void emulator_init(struct emulator *emulator, const struct registers *registers);
/* The reverse of emulator_init: the pc, the thread pointer and the registers that are known. */
struct registers emulator_registers(const struct emulator *emulator);
struct value emulator_get(const struct emulator *emulator, unsigned number);
void emulator_set(struct emulator *emulator, unsigned number, struct value value);
/* As emulator_set, for a number from vector_lane. emulator_get reads those too. */
void emulator_set_lane(struct emulator *emulator, struct arena *arena, unsigned lane,
                       struct value value);
/* Memory as this emulator sees it. */
struct value emulator_load(const struct emulator *emulator, const struct memory *memory,
                           uint64_t address, unsigned size);

void emulator_store(struct emulator *emulator, struct arena *arena, uint64_t address, unsigned size,
                    struct value value);

/* Runs the instruction at pc. Loads read `memory`, and the overlay grows in `arena`. */
void emulator_step(struct emulator *emulator, struct code_reader *code, const struct memory *memory,
                   struct arena *arena, struct step *ret);
/*
 * After FLOW_BRANCH: goes one way, whatever the condition. Compilers rely on what that way implies,
 * as when a register that has just tested zero is stored to unlock.
 */
void emulator_take_branch(struct emulator *emulator, const struct step *branch, bool taken);
/* After FLOW_CALL: saves the return address as the CPU does, and goes to `target`. */
void emulator_enter_call(struct emulator *emulator, const struct arch *arch, struct arena *arena,
                         uint64_t target);
/* After FLOW_CALL: goes on as if the callee had returned, forgetting what it may change. */
void emulator_skip_call(struct emulator *emulator, const struct arch *arch);
