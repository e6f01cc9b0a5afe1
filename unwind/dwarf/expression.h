/* DWARF expressions, for unwind rules and for variables. */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/cpu/memory.h"
#include "unwind/cpu/registers.h"

struct expression {
    const Dwarf_Op *operations;
    size_t count;
};

/* Only the first two are needed; an expression that uses what is zero here has no result. */
struct expression_context {
    const struct memory *memory;
    const struct registers *registers;
    uint64_t cfa, frame_base, bias;
    Dwarf_Attribute *attribute; /* that the expression came from */
    /* What a register held when the function was entered. */
    bool (*entry_value)(const void *owner, unsigned number, uint64_t *ret);
    const void *owner;
};

struct place {
    enum {
        PLACE_NONE,             /* optimized out, or beyond us */
        PLACE_UNKNOWN_REGISTER, /* `number` is the register that it needs */
        PLACE_UNREADABLE,       /* `number` is the address that it needs */
        PLACE_MEMORY,           /* `number` is the address */
        PLACE_VALUE,            /* `number` is the value itself */
    } kind;
    uint64_t number;
};

/* Of an object in several pieces, this gives the first. */
struct place expression_evaluate(struct expression expression,
                                 const struct expression_context *context);
/* The register, if the expression is no more than that; or REGISTER_NONE. */
unsigned expression_register(struct expression expression);
