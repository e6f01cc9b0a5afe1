/* Instructions that came after Armv8.0, which Capstone 4 does not know. */
#include "aarch64/arch.h"

enum { ZERO_REGISTER = 31 };

struct fields {
    unsigned size, source, base, result; /* the size in bytes, Rs, Rn and Rt */
};

static struct operand value_of(unsigned number)
{
    return number == ZERO_REGISTER ? constant(0) : slot(number);
}

static unsigned destination(unsigned number)
{
    return number == ZERO_REGISTER ? REGISTER_NONE : number;
}

/* ldadd, ldclr, ldeor, ldset, the minima and maxima, swp, and the plain load ldapr. */
static void read_and_modify(unsigned opcode, struct fields at, struct instruction *ret)
{
    enum { ADD, CLEAR, XOR, SET, SWAP = 8, LOAD = 12 };
    static const enum operation_kind kinds[] = { OP_ADD, OP_AND, OP_XOR, OP_OR };
    struct operand old = emit_value(ret, OP_LOAD, at.size, SCRATCH_A, slot(at.base), constant(0));
    struct operand value = value_of(at.source);

    if (opcode == CLEAR)
        value = emit_value(ret, OP_XOR, at.size, SCRATCH_B, value, constant(-1));
    if (opcode <= SET)
        value = emit_value(ret, kinds[opcode], at.size, SCRATCH_B, old, value);
    else if (opcode != SWAP)
        value = emit_unknown(ret, SCRATCH_B);
    if (opcode != LOAD)
        emit(ret, OP_ATOMIC_STORE, at.size, REGISTER_NONE, slot(at.base), value);
    emit(ret, OP_MOVE, at.size, destination(at.result), old, constant(0));
}

bool aarch64_decode_extension(uint32_t word, struct instruction *ret)
{
    struct fields at = { 1U << (word >> 30), word >> 16 & 31, word >> 5 & 31, word & 31 };

    if ((word & 0x3f200c00) == 0x38200000) {
        read_and_modify(word >> 12 & 15, at, ret);
    } else if ((word & 0x3fa07c00) == 0x08a07c00) { /* cas */
        struct operation *swap = emit(ret, OP_COMPARE_AND_SWAP, at.size, destination(at.source),
                                      slot(at.base), value_of(at.result));
        swap->c = value_of(at.source);
    } else if ((word & 0xfffffbff) == 0xd65f0bff) { /* retaa, retab */
        emit(ret, OP_RETURN, 8, REGISTER_NONE, slot(ARM_LR), constant(0));
    } else if ((word & 0xfedff800) == 0xd61f0800) { /* braa, blraa and their kin */
        emit(ret, word >> 21 & 1 ? OP_CALL : OP_JUMP, 8, REGISTER_NONE, value_of(at.base),
             constant(0));
    } else {
        /* Signing and checking a pointer leave it as it is, as far as we care. So do all hints. */
        return (word & 0xffff8000) == 0xdac10000 || (word & 0xfffff01f) == 0xd503201f;
    }
    return true;
}
