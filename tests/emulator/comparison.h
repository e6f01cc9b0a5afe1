/* Runs instructions both in the emulator and on the CPU, and counts where they differ. */
#pragma once

#include "tests/emulator/tracee.h"

enum { LARGEST_WINDOW = 8192 };

/*
 * A run is a series of steps that share an overlay. Within its window the emulator reads memory as
 * it was at the start, so a store that it misses shows as a difference.
 */
struct comparison {
    struct tracee tracee;
    uint64_t seed;
    unsigned compared;
    unsigned differences; /* each instruction counts once */
    struct map differing;
    unsigned complete; /* steps that left every general register known */

    struct arch arch; /* without `inline_helper`, since the CPU steps into a helper */
    struct code_reader code;
    struct arena arena;
    struct memory memory;
    struct emulator emulator;
    uint64_t last_pc, window;
    size_t window_size;
    uint8_t window_bytes[LARGEST_WINDOW];
};

/* Starts a child, as tracee_start does. */
void comparison_init(struct comparison *comparison, void (*body)(void), uint64_t seed);
void comparison_deinit(struct comparison *comparison);

void begin_run(struct comparison *comparison, uint64_t window, size_t size);
/* Takes one step from the child's state. False if it proves nothing, and the run is then void. */
bool compare_step(struct comparison *comparison);
/* Compares the whole window. */
void end_run(struct comparison *comparison);
