#pragma once

#include "unwind/cpu/arch.h"

extern const struct arch x86_64_arch;

/* Its parts, which only this folder needs. */
extern const struct call_type x86_64_calls[];
bool x86_64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret);

/* DWARF's numbers. */
enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15 };
