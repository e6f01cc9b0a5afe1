/* Unwind rules worked out from machine code, for where the tables are missing or not enough. */
#pragma once

#include "unwind/elf/module.h"
#include "unwind/stack/rule.h"

/* A pc, and whether it is a return address. */
struct resume_point {
    uint64_t pc;
    bool after_call;
};

enum { MAX_EXITS = 4 };

/* What running on from a pc shows. A call that never returns can mislead, so check each rule. */
struct exits {
    const struct frame_rule *rules[MAX_EXITS]; /* the likeliest first */
    size_t count;
    bool ends_thread; /* the exit system call comes next, as in libc's clone */
};

const struct exits *code_exits(struct space *space, struct resume_point from);

/* What running from a function's entry to a pc shows. */
struct prologue {
    const struct frame_rule *rule; /* null if no path leads there */
    bool unsure;                   /* there are paths that we could not follow */
    bool variable;                 /* alloca or alignment may have made the frame larger */
    bool has_frame_record; /* the frame pointer points at where its earlier value is saved */
    int64_t size;          /* from the stack pointer to the CFA; 0 if unknown */
};

const struct prologue *code_prologue(struct space *space, uint64_t entry, struct resume_point to);

/* The return addresses of the calls by which the function at `entry` may lead straight to `to`. */
struct call_sites LIST_OF(uint64_t);
const struct call_sites *code_calls_to(struct space *space, uint64_t entry, struct resume_point to);

/* The rule at a function's first instruction. */
struct frame_rule rule_at_entry(const struct arch *arch);
