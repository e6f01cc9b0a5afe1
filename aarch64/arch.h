#pragma once

#include "unwind/cpu/arch.h"

extern const struct arch aarch64_arch;

/* Its parts, which only this folder needs. */
extern const struct call_type aarch64_calls[];
bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret);
void aarch64_inline_helper(const struct memory *memory, uint64_t address, uint8_t *bytes,
                           size_t size);

/* DWARF numbers x0 to x30 as 0 to 30. */
enum { ARM_FP = 29, ARM_LR = 30, ARM_SP = 31 };
