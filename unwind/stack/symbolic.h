/*
 * Walks every path through a function with tokens in place of the registers and the stack, to see
 * where each value ends up. What it learns holds for any thread at that pc.
 */
#pragma once

#include "unwind/cpu/emulator.h"
#include "unwind/elf/module.h"
#include "unwind/stack/rule.h"

/* A space's walks share an allowance of work, which each thread adds to. */
void symbolic_begin_thread(struct space *space);
bool symbolic_is_spent(const struct space *space);

/* The value that a register starts with. */
uint64_t symbolic_register(unsigned number);
/* How to compute `value` from the starting registers and stack; RECIPE_NONE if we cannot. */
struct recipe symbolic_recipe(struct value value);

struct symbolic_path {
    struct emulator emulator;
    unsigned calls; /* that it has stepped over, the one that it started after among them */
    struct value sp_at_call; /* at the latest */
};

struct symbolic_step {
    const struct symbolic_path *before, *after;
    struct step step;
    const struct memory *memory; /* for emulator_load */
};

struct symbolic_walk {
    uint64_t start;
    bool after_call;    /* `start` is a return address */
    int64_t stack_skew; /* added to the stack pointer's token */
    /* Sees each instruction once for each stack depth, those past fewer calls first. True stops. */
    bool (*visit)(const struct symbolic_step *step, void *context);
    void *context;
};

/* Steps over calls. False if it ran out of its allowance of work before it was done. */
bool symbolic_walk(struct space *space, const struct symbolic_walk *walk);
