/* The general registers of one frame, by DWARF number, each known or not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { REGISTER_COUNT = 32, REGISTER_NONE = 0xff };

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known;  /* a bit for each of `value` */
    bool after_call; /* they were saved by a call, so `pc` is its return address */
    uint64_t pc;
    uint64_t thread_pointer; /* 0 if unknown */
    uint64_t signature_mask; /* the bits of a return address that may hold a signature */
};

static inline bool register_known(const struct registers *registers, unsigned number)
{
    return number < REGISTER_COUNT && (registers->known >> number & 1);
}

static inline void register_set(struct registers *registers, unsigned number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= UINT32_C(1) << number;
}
