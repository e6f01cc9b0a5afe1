#pragma once

#include "unwind/cpu/arch.h"

extern const struct arch aarch64_arch;

/* Its parts, which only this folder needs. */
extern const struct call_type aarch64_calls[];
bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret);
/* What Capstone 4 lacks: atomics and pointer authentication. False if `word` is none of them. */
bool aarch64_decode_extension(uint32_t word, struct instruction *ret);

/* DWARF numbers x0 to x30 as 0 to 30. */
enum { ARM_FP = 29, ARM_LR = 30, ARM_SP = 31 };
