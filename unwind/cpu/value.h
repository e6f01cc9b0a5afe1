/* A number that the emulator knows, or does not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct value {
    uint64_t bits;
    bool known;
};

static inline uint64_t low_bytes(uint64_t bits, unsigned size)
{
    return size >= 8 ? bits : bits & ((UINT64_C(1) << 8 * size) - 1);
}

/* The low `size` bytes, as a signed number. */
static inline int64_t with_sign(uint64_t bits, unsigned size)
{
    unsigned spare = size == 0 || size >= 8 ? 0 : 64 - 8 * size;

    return (int64_t)(bits << spare) >> spare;
}
