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
    SCRATCH_D,
    THREAD_POINTER,
    DIRECTION, /* of OP_COPY and OP_FILL: 1, or -1 to go down */
    SLOT_COUNT,
};

/* They name a vector register by its lanes, of 8 bytes each. */
enum { VECTOR_COUNT = 32, VECTOR_LANES = 8, FIRST_LANE = REGISTER_NONE + 1 };

static inline unsigned vector_lane(unsigned vector, unsigned lane)
{
    return FIRST_LANE + vector * VECTOR_LANES + lane;
}

enum operation_kind {
    OP_FORGET, /* to = unknown */
    OP_MOVE,   /* to = a */
    OP_EXTEND, /* to = the low `b` bytes of a, with their sign */
    OP_MERGE,  /* the low `size` bytes of to = a; the rest stay */
    OP_ADD,    /* to = a + b, and likewise below */
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_MULTIPLY_HIGH, /* the upper half of the product */
    OP_MULTIPLY_HIGH_SIGNED,
    OP_DIVIDE, /* c is the upper half of a */
    OP_DIVIDE_SIGNED,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_SHIFT_SIGNED,
    OP_ROTATE_RIGHT,
    OP_REVERSE_BYTES, /* of a, and likewise below */
    OP_REVERSE_BITS,
    OP_LEADING_ZEROS,
    OP_TRAILING_ZEROS,
    OP_COUNT_ONES,
    OP_EQUAL,      /* to = all ones if a equals b, or else 0 */
    OP_GREATER,    /* likewise, with signs */
    OP_MINIMUM,    /* without signs */
    OP_INTERLEAVE, /* to = the elements of the low halves of a and b, by turns */
    OP_SHUFFLE,    /* to = the elements of a that each two bits of b name */
    OP_SIGN_BITS,  /* to = a bit for the sign of each element of a */
    OP_SELECT,     /* to = condition ? a : b */

    /* A flag that one of these does not mention becomes unknown. */
    OP_COMPARE,       /* the flags of a - b */
    OP_SUM_FLAGS,     /* the flags of a + b + c, where c is 0 or 1 */
    OP_TEST,          /* the flags of a & b, with no carry or overflow */
    OP_TEST_BIT,      /* IF_BELOW holds if bit b of a is set */
    OP_PRODUCT_FLAGS, /* IF_BELOW and IF_OVERFLOW hold if a and b differ */
    OP_RESULT_FLAGS,  /* zero and sign from a */
    OP_ZERO_FLAG,     /* zero from a */
    OP_FORGET_FLAGS,

    OP_FORGET_VECTORS,

    OP_LOAD,             /* to = [a] */
    OP_LOAD_EXCLUSIVE,   /* the same, as the start of an atomic read and write */
    OP_STORE,            /* [a] = b */
    OP_ATOMIC_STORE,     /* [a] = b, as the end of an atomic read and write */
    OP_COMPARE_AND_SWAP, /* to = [a]; if that equals c, [a] = b */
    OP_COPY,             /* c items from [b] to [a] */
    OP_FILL,             /* c items at [a] = b */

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
    IF_OVERFLOW,
    IF_NOT_OVERFLOW,
    IF_UNKNOWN,
    IF_NOT_UNKNOWN,
};

/* FLAG_CARRY means "no borrow", as on Arm, so it is always the opposite of x86's. */
enum { FLAG_OVERFLOW = 1, FLAG_CARRY = 2, FLAG_ZERO = 4, FLAG_NEGATIVE = 8, ALL_FLAGS = 15 };

/* The value of `slot` plus `offset`, or only `offset` if the slot is REGISTER_NONE. */
struct operand {
    int64_t offset;
    uint16_t slot;
};

struct operation {
    uint8_t kind;      /* enum operation_kind */
    uint16_t size;     /* in bytes; results are cut to it and extended with zeros */
    uint16_t to;       /* a slot, a lane, or REGISTER_NONE */
    uint8_t condition; /* enum condition */
    uint8_t element;   /* if not 0, the operands are rows of numbers of this many bytes */
    /* These three are for operations that set flags. */
    uint8_t keeps;     /* the flags that stay as they were */
    uint8_t otherwise; /* all the flags, if the condition does not hold */
    bool inverts_carry;
    struct operand a, b, c;
};

enum { INSTRUCTION_MAX_BYTES = 15, INSTRUCTION_MAX_OPERATIONS = 24 };

struct instruction {
    uint8_t length, count;
    bool computes_in_vectors; /* or in floating point, which `operations` mostly leave out */
    bool unmodelled;          /* `operations` only make its outputs unknown */
    struct operation operations[INSTRUCTION_MAX_OPERATIONS]; /* a change of flow comes last */
};

static inline struct operand constant(int64_t value)
{
    return (struct operand){ value, REGISTER_NONE };
}

static inline struct operand slot_plus(unsigned slot, int64_t offset)
{
    return (struct operand){ offset, (uint16_t)slot };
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

static inline void emit_move(struct instruction *instruction, unsigned size, unsigned to,
                             struct operand value)
{
    emit(instruction, OP_MOVE, size, to, value, constant(0));
}

/* An operation that has no operands. */
static inline void emit_bare(struct instruction *instruction, enum operation_kind kind)
{
    emit(instruction, kind, 8, REGISTER_NONE, constant(0), constant(0));
}

static inline struct operand emit_select(struct instruction *instruction, enum condition condition,
                                         unsigned size, unsigned to, struct operand yes,
                                         struct operand no)
{
    emit(instruction, OP_SELECT, size, to, yes, no)->condition = condition;
    return slot(to);
}

/* `value`, of `size` bytes, repeated to fill 8. */
static inline struct operand emit_repeated(struct instruction *instruction, unsigned size,
                                           unsigned to, struct operand value)
{
    uint64_t ones = size >= 8 ? 1 : UINT64_MAX / ((UINT64_C(1) << 8 * size) - 1);

    emit_move(instruction, size, to, value);
    return emit_value(instruction, OP_MULTIPLY, 8, to, slot(to), constant((int64_t)ones));
}

/* Replaces the bits of `to` that are in `mask` with those of `value`. Uses SCRATCH_D. */
static inline void emit_insert(struct instruction *instruction, unsigned size, unsigned to,
                               struct operand value, uint64_t mask)
{
    emit(instruction, OP_AND, size, SCRATCH_D, value, constant((int64_t)mask));
    emit(instruction, OP_AND, size, to, slot(to), constant((int64_t)~mask));
    emit(instruction, OP_OR, size, to, slot(to), slot(SCRATCH_D));
}

/* The element of `size` bytes that is `offset` bytes into a vector register. */
static inline struct operand emit_element(struct instruction *instruction, unsigned to,
                                          unsigned vector, unsigned offset, unsigned size)
{
    emit(instruction, OP_SHIFT_RIGHT, 8, to, slot(vector_lane(vector, offset / 8)),
         constant(offset % 8 * INT64_C(8)));
    return emit_value(instruction, OP_MOVE, size, to, slot(to), constant(0));
}

/* Sets such an element. Uses SCRATCH_D. */
static inline void emit_set_element(struct instruction *instruction, unsigned vector,
                                    unsigned offset, unsigned size, struct operand value)
{
    unsigned lane = vector_lane(vector, offset / 8), places = offset % 8 * 8;

    if (size == 8) {
        emit_move(instruction, 8, lane, value);
        return;
    }
    emit_move(instruction, size, SCRATCH_D, value);
    emit(instruction, OP_SHIFT_LEFT, 8, SCRATCH_D, slot(SCRATCH_D), constant(places));
    emit_insert(instruction, 8, lane, slot(SCRATCH_D), ((UINT64_C(1) << 8 * size) - 1) << places);
}

static inline void emit_jump(struct instruction *instruction, enum condition condition,
                             struct operand target)
{
    emit(instruction, OP_JUMP, 8, REGISTER_NONE, target, constant(0))->condition = condition;
}
