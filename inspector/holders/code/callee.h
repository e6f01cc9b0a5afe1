/* What is known of a function without running it. Each is looked up once. */
#pragma once

#include "inspector/model/scene.h"

struct callee {
    uint64_t address;    /* past any PLT stub; 0 if it is imported and nobody defines it */
    const char *name;    /* or null */
    uint64_t start, end; /* of the function; 0 and UINT64_MAX if unknown */
    bool returns;
    bool untouched_known; /* see callee_untouched */
    uint32_t untouched;
};

const struct callee *find_callee(struct process *process, uint64_t address);

/* A bit for each register that it never writes. A compiler that sees this relies on it. */
uint32_t callee_untouched(struct process *process, const struct callee *callee);

/* Whether `pc` is in a function that makes whichever system call its first argument names. */
bool is_generic_system_call(struct process *process, uint64_t pc);
