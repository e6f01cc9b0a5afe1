/*
 * What the parts of the aarch64 decoder share. It reads the bits itself: the encoding is regular,
 * whereas Capstone's names for it change with each version, and Capstone 4 lacks the atomics.
 */
#pragma once

#include "aarch64/arch.h"

/* Register 31 is the stack pointer in some fields, and zero in the others. */
enum { ARM_ZERO = 31 };

struct arm_decoding {
    uint32_t word;
    uint64_t address;
    unsigned rd, rn, rm; /* the register fields, where most instructions have them */
    unsigned size;       /* 4 or 8, by the bit that says so in integer arithmetic */
    struct instruction *out;
};

static inline unsigned arm_field(const struct arm_decoding *d, unsigned lowest, unsigned width)
{
    return d->word >> lowest & ((1U << width) - 1);
}

static inline int64_t arm_signed_field(const struct arm_decoding *d, unsigned lowest,
                                       unsigned width)
{
    return (int32_t)(d->word << (32 - lowest - width)) >> (32 - width);
}

static inline bool arm_bit(const struct arm_decoding *d, unsigned place)
{
    return d->word >> place & 1;
}

static inline bool arm_matches(const struct arm_decoding *d, uint32_t mask, uint32_t bits)
{
    return (d->word & mask) == bits;
}

/* The address that lies a signed field's number of instructions away. */
static inline struct operand arm_relative(const struct arm_decoding *d, unsigned lowest,
                                          unsigned width)
{
    return constant((int64_t)(d->address + 4 * arm_signed_field(d, lowest, width)));
}

/* These two are for fields in which 31 is the zero register. */

static inline struct operand arm_source(unsigned number)
{
    return number == ARM_ZERO ? constant(0) : slot(number);
}

static inline unsigned arm_destination(unsigned number)
{
    return number == ARM_ZERO ? REGISTER_NONE : number;
}

/* The condition in the four bits from `lowest`. */
enum condition arm_condition(const struct arm_decoding *d, unsigned lowest);
/* Rm, extended as bits 13 to 15 say and then shifted left. May use SCRATCH_B. */
struct operand arm_extended_register(struct arm_decoding *d, unsigned places);
/* For what is not modelled: makes a general register, or a vector register, unknown. */
void arm_forget(struct arm_decoding *d, unsigned number);
void arm_forget_vector(struct arm_decoding *d, unsigned vector);

/* One for each group of the encoding. False if the word is no instruction. */
bool arm_decode_immediate(struct arm_decoding *d);
bool arm_decode_registers(struct arm_decoding *d);
bool arm_decode_memory(struct arm_decoding *d);
bool arm_decode_vector(struct arm_decoding *d);
