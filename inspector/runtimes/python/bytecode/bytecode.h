/* A code object's instructions, in one form for all versions. */
#pragma once

#include "inspector/runtimes/python/bytecode/opcodes.h"
#include "inspector/runtimes/python/objects/frames.h"

enum { NO_INSTRUCTION = -1 };

/* It is never PY_HIDDEN, PY_EXTEND, PY_LOAD_CELL, PY_LOAD_NAME or one of the pairs. */
struct python_instruction {
    enum python_operation operation;
    uint32_t argument; /* a slot of the frame, an index of `names`, or a count of arguments */
    size_t offset;
    int target;  /* the index of where it may jump to */
    int handler; /* the index of where an exception goes */
};

struct python_bytecode {
    const struct python_code *code;
    const uint8_t *bytes; /* null if they cannot be read */
    struct python_handlers handlers;

    /* See python_decode. */
    bool decoded;
    struct LIST_OF(struct python_instruction) instructions;
    struct string_list names, local_names;
    size_t first_cell; /* the slot from which the argument of PY_LOAD_CELL counts */
};

/* It is read once for each reader. */
struct python_bytecode *python_bytecode(struct python *python, const struct python_code *code);

/* PY_HIDDEN for an offset outside the code. */
enum python_operation python_operation_at(const struct python *python,
                                          const struct python_bytecode *bytecode, size_t offset);
/* The entry of the exception table that covers the offset, or null. */
const struct python_handler *python_handler_at(const struct python_bytecode *bytecode,
                                               size_t offset);

/* Fills in the names and instructions. False, with no instructions, if any is hidden or invalid. */
bool python_decode(struct python *python, struct python_bytecode *bytecode);
/* The index of the decoded instruction that has that byte, in itself or in its caches. */
int python_instruction_at(const struct python_bytecode *bytecode, size_t offset);
/* Whether control can go on to the next instruction. */
bool python_falls_through(const struct python_instruction *instruction);
