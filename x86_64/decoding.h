/* What the parts of the x86_64 decoder share. */
#pragma once

#include "unwind/cpu/disassembler.h"
#include "x86_64/arch.h"

struct x86_decoding {
    const cs_insn *source;
    const cs_x86_op *first, *second;
    unsigned size; /* of the first operand */
    struct instruction *out;
};

/* The register whose low part `name` is, or REGISTER_NONE. */
unsigned x86_general_register(unsigned name);
/* The register whose second byte `name` is, or REGISTER_NONE. */
unsigned x86_high_byte_register(unsigned name);
/* The number of the xmm, ymm or zmm register that `operand` is, or REGISTER_NONE. */
unsigned x86_vector(const cs_x86_op *operand);

/* These four emit what they need, and may use SCRATCH_ADDRESS. */
struct operand x86_address(struct x86_decoding *d, const x86_op_mem *memory);
/* A value that is not a plain register or a constant is left in `scratch`. */
struct operand x86_read(struct x86_decoding *d, const cs_x86_op *operand, unsigned scratch);
void x86_write(struct x86_decoding *d, const cs_x86_op *operand, struct operand value);
void x86_write_register(struct x86_decoding *d, unsigned name, unsigned size, struct operand value);

/* Each gives false, and emits nothing, if the instruction is not one of its own. */
bool x86_decode_arithmetic(struct x86_decoding *d);
bool x86_decode_vector(struct x86_decoding *d);
