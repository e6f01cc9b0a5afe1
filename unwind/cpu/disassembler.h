/* Capstone, set up on first use. The CPU folders share this. */
#pragma once

#include <capstone.h>

struct disassembler {
    cs_arch cpu;
    cs_mode mode;
    csh handle;
    cs_insn *result;
};

/* The instruction at the start of `bytes`, with its details, valid until the next call; or null. */
const cs_insn *disassemble(struct disassembler *disassembler, const uint8_t *bytes, size_t size,
                           uint64_t address);
