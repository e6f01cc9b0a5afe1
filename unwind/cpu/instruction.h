/*
 * Machine code in a form that does not depend on the CPU. An instruction becomes a few simple
 * operations; unwind/cpu/emulator.h runs them. What has no such form makes its outputs unknown.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/cpu/registers.h"

/* Operations name the general registers by DWARF number, and these too. */
enum {
    SCRATCH_ADDRESS = REGISTER_COUNT,
    SCRATCH_A,
    SCRATCH_B,
    SCRATCH_C,
    THREAD_POINTER,
    SLOT_COUNT,
};

enum operation_kind {
    OP_FORGET, /* to = unknown */
    OP_MOVE,   /* to = a */
    OP_EXTEND, /* to = the low `b` bytes of a, with their sign */
    OP_MERGE,  /* the low `size` bytes of to = a; the rest stay */
    OP_ADD,    /* to = a + b, and likewise below */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE, /* without signs; unknown unless c, the upper half of a, is zero */
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_SIGNED,
    OP_SELECT, /* to = condition ? a : b */

    OP_COMPARE,      /* the flags of a - b */
    OP_COMPARE_IF,   /* condition ? the flags of a - b : the flags in c */
    OP_TEST,         /* the flags of a & b; the carry is unknown */
    OP_TEST_BIT,     /* IF_BELOW holds if bit b of a is set */
    OP_RESULT_FLAGS, /* zero and sign from a; the others are unknown */
    OP_FORGET_FLAGS,

    OP_LOAD,             /* to = [a] */
    OP_LOAD_EXCLUSIVE,   /* the same, as the start of an atomic read and write */
    OP_STORE,            /* [a] = b */
    OP_ATOMIC_STORE,     /* [a] = b, as the end of an atomic read and write */
    OP_COMPARE_AND_SWAP, /* to = [a]; if that equals c, [a] = b */

    OP_JUMP,         /* to a, if the condition holds */
    OP_JUMP_ZERO,    /* to a, if b is zero */
    OP_JUMP_NONZERO, /* to a, if b is not */
    OP_CALL,         /* a */
    OP_RETURN,       /* to a, with the stack pointer already as the caller will see it */
    OP_SYSTEM_CALL,
    OP_TRAP, /* execution does not go on */
};

/* In pairs: flipping the lowest bit gives the opposite. */
enum condition {
    IF_ALWAYS,
    IF_NEVER,
    IF_EQUAL,
    IF_NOT_EQUAL,
    IF_BELOW,
    IF_NOT_BELOW,
    IF_ABOVE,
    IF_NOT_ABOVE,
    IF_LESS,
    IF_NOT_LESS,
    IF_GREATER,
    IF_NOT_GREATER,
    IF_NEGATIVE,
    IF_NOT_NEGATIVE,
    IF_UNKNOWN,
    IF_NOT_UNKNOWN,
};

/* FLAG_CARRY means "no borrow", as on Arm. */
enum { FLAG_OVERFLOW = 1, FLAG_CARRY = 2, FLAG_ZERO = 4, FLAG_NEGATIVE = 8 };

/* The value of `slot` plus `offset`, or only `offset` if the slot is REGISTER_NONE. */
struct operand {
    int64_t offset;
    uint8_t slot;
};

struct operation {
    uint8_t kind;      /* enum operation_kind */
    uint8_t size;      /* in bytes; results are cut to it and extended with zeros */
    uint8_t to;        /* a slot, or REGISTER_NONE */
    uint8_t condition; /* enum condition */
    struct operand a, b, c;
};

enum { INSTRUCTION_MAX_BYTES = 15, INSTRUCTION_MAX_OPERATIONS = 12 };

struct instruction {
    uint8_t length, count;
    bool computes_in_vectors; /* or in floating point, which `operations` leave out */
    struct operation operations[INSTRUCTION_MAX_OPERATIONS]; /* a change of flow comes last */
};

static inline struct operand constant(int64_t value)
{
    return (struct operand){ value, REGISTER_NONE };
}

static inline struct operand slot_plus(unsigned slot, int64_t offset)
{
    return (struct operand){ offset, (uint8_t)slot };
}

static inline struct operand slot(unsigned number)
{
    return slot_plus(number, 0);
}

/* Appends an operation. One too many turns the last into a trap, so that nothing is misread. */
static inline struct operation *emit(struct instruction *instruction, enum operation_kind kind,
                                     unsigned size, unsigned to, struct operand a, struct operand b)
{
    if (instruction->count == INSTRUCTION_MAX_OPERATIONS) {
        instruction->count--;
        kind = OP_TRAP;
    }
    struct operation *operation = &instruction->operations[instruction->count++];
    *operation = (struct operation){
        .kind = kind, .size = size, .to = to, .a = a, .b = b, .c = constant(0)
    };
    return operation;
}

/* Each of these two gives the slot that it has filled. */

static inline struct operand emit_value(struct instruction *instruction, enum operation_kind kind,
                                        unsigned size, unsigned to, struct operand a,
                                        struct operand b)
{
    emit(instruction, kind, size, to, a, b);
    return slot(to);
}

static inline struct operand emit_unknown(struct instruction *instruction, unsigned to)
{
    if (to != REGISTER_NONE)
        emit(instruction, OP_FORGET, 8, to, constant(0), constant(0));
    return slot(to);
}

/* An operation that has no operands. */
static inline void emit_bare(struct instruction *instruction, enum operation_kind kind)
{
    emit(instruction, kind, 8, REGISTER_NONE, constant(0), constant(0));
}

static inline void emit_jump(struct instruction *instruction, enum condition condition,
                             struct operand target)
{
    emit(instruction, OP_JUMP, 8, REGISTER_NONE, target, constant(0))->condition = condition;
}
