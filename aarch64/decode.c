/* aarch64's integer instructions, as neutral operations. */
#include "aarch64/arch.h"
#include "base/attributes.h"
#include "unwind/cpu/disassembler.h"

static struct disassembler disassembler = { .cpu = CS_ARCH_ARM64, .mode = CS_MODE_ARM };

struct decoding {
    unsigned id;
    const cs_arm64 *detail;
    const cs_arm64_op *operands;
    uint32_t word;
    unsigned to, size; /* the first operand, if it is a general register, and its size */
    struct instruction *out;
};

/* REGISTER_NONE for the zero register, and for one that is not general. */
static unsigned general_register(unsigned name)
{
    if (name >= ARM64_REG_W0 && name <= ARM64_REG_W30)
        return name - ARM64_REG_W0;
    if (name >= ARM64_REG_X0 && name <= ARM64_REG_X28)
        return name - ARM64_REG_X0;
    if (name == ARM64_REG_X29 || name == ARM64_REG_X30)
        return name == ARM64_REG_X29 ? ARM_FP : ARM_LR;
    return name == ARM64_REG_SP || name == ARM64_REG_WSP ? ARM_SP : REGISTER_NONE;
}

static unsigned register_size(unsigned name)
{
    static const struct {
        uint16_t first, last, size;
    } banks[] = {
        { ARM64_REG_B0, ARM64_REG_B31, 1 },  { ARM64_REG_H0, ARM64_REG_H31, 2 },
        { ARM64_REG_S0, ARM64_REG_S31, 4 },  { ARM64_REG_W0, ARM64_REG_W30, 4 },
        { ARM64_REG_WSP, ARM64_REG_WSP, 4 }, { ARM64_REG_WZR, ARM64_REG_WZR, 4 },
        { ARM64_REG_Q0, ARM64_REG_Q31, 16 },
    };

    for (size_t i = 0; i < COUNT_OF(banks); i++)
        if (name >= banks[i].first && name <= banks[i].last)
            return banks[i].size;
    return 8;
}

static struct operand register_value(struct decoding *d, unsigned name, unsigned scratch)
{
    unsigned number = general_register(name);

    if (name == ARM64_REG_WZR || name == ARM64_REG_XZR)
        return constant(0);
    return number == REGISTER_NONE ? emit_unknown(d->out, scratch) : slot(number);
}

/* Applies an operand's extension and shift to `value`. */
static struct operand adjust(struct decoding *d, const cs_arm64_op *operand, struct operand value,
                             unsigned size, unsigned scratch)
{
    struct operand places = constant(operand->shift.value);

    if (operand->ext >= ARM64_EXT_SXTB)
        value = emit_value(d->out, OP_EXTEND, size, scratch, value,
                           constant(1 << (operand->ext - ARM64_EXT_SXTB)));
    else if (operand->ext >= ARM64_EXT_UXTB)
        value = emit_value(d->out, OP_MOVE, 1U << (operand->ext - ARM64_EXT_UXTB), scratch, value,
                           constant(0));
    switch (operand->shift.type) {
    case ARM64_SFT_INVALID:
        return value;
    case ARM64_SFT_LSL:
        return emit_value(d->out, OP_SHIFT_LEFT, size, scratch, value, places);
    case ARM64_SFT_LSR:
        return emit_value(d->out, OP_SHIFT_RIGHT, size, scratch, value, places);
    case ARM64_SFT_ASR:
        return emit_value(d->out, OP_SHIFT_SIGNED, size, scratch, value, places);
    default:
        return emit_unknown(d->out, scratch);
    }
}

static struct operand read_operand(struct decoding *d, size_t index, unsigned scratch)
{
    const cs_arm64_op *operand = &d->operands[index];

    if (operand->type == ARM64_OP_IMM)
        return constant((int64_t)((uint64_t)operand->imm << (operand->shift.value & 63)));
    if (operand->type != ARM64_OP_REG)
        return emit_unknown(d->out, scratch);
    return adjust(d, operand, register_value(d, operand->reg, scratch), d->size, scratch);
}

static struct operand last_operand(struct decoding *d)
{
    return read_operand(d, d->detail->op_count ? d->detail->op_count - 1U : 0, SCRATCH_B);
}

static enum condition condition_of(const struct decoding *d)
{
    static const enum condition conditions[] = {
        [ARM64_CC_EQ] = IF_EQUAL,     [ARM64_CC_NE] = IF_NOT_EQUAL,
        [ARM64_CC_HS] = IF_NOT_BELOW, [ARM64_CC_LO] = IF_BELOW,
        [ARM64_CC_MI] = IF_NEGATIVE,  [ARM64_CC_PL] = IF_NOT_NEGATIVE,
        [ARM64_CC_VS] = IF_UNKNOWN,   [ARM64_CC_VC] = IF_UNKNOWN,
        [ARM64_CC_HI] = IF_ABOVE,     [ARM64_CC_LS] = IF_NOT_ABOVE,
        [ARM64_CC_GE] = IF_NOT_LESS,  [ARM64_CC_LT] = IF_LESS,
        [ARM64_CC_GT] = IF_GREATER,   [ARM64_CC_LE] = IF_NOT_GREATER,
    };

    return d->detail->cc < COUNT_OF(conditions) ? conditions[d->detail->cc] : IF_ALWAYS;
}

static struct operand negated(struct decoding *d, struct operand value)
{
    return emit_value(d->out, OP_SUBTRACT, d->size, SCRATCH_B, constant(0), value);
}

static struct operand inverted(struct decoding *d, struct operand value)
{
    return emit_value(d->out, OP_XOR, d->size, SCRATCH_B, value, constant(-1));
}

static bool decode_arithmetic(struct decoding *d)
{
    static const struct {
        uint16_t id, kind;
        bool inverts;
    } forms[] = {
        { ARM64_INS_ADD, OP_ADD, false },          { ARM64_INS_SUB, OP_SUBTRACT, false },
        { ARM64_INS_AND, OP_AND, false },          { ARM64_INS_BIC, OP_AND, true },
        { ARM64_INS_ORR, OP_OR, false },           { ARM64_INS_ORN, OP_OR, true },
        { ARM64_INS_EOR, OP_XOR, false },          { ARM64_INS_EON, OP_XOR, true },
        { ARM64_INS_MUL, OP_MULTIPLY, false },     { ARM64_INS_UDIV, OP_DIVIDE, false },
        { ARM64_INS_LSL, OP_SHIFT_LEFT, false },   { ARM64_INS_LSR, OP_SHIFT_RIGHT, false },
        { ARM64_INS_ASR, OP_SHIFT_SIGNED, false },
    };

    for (size_t i = 0; i < COUNT_OF(forms) && d->detail->op_count == 3; i++) {
        if (d->id != forms[i].id)
            continue;
        enum operation_kind kind = forms[i].kind;
        struct operand a = read_operand(d, 1, SCRATCH_A), b = last_operand(d);
        b = forms[i].inverts ? inverted(d, b) : b;
        struct operand result = emit_value(d->out, kind, d->size, SCRATCH_C, a, b);
        if (d->detail->update_flags && kind == OP_ADD)
            emit(d->out, OP_RESULT_FLAGS, d->size, REGISTER_NONE, result, result);
        else if (d->detail->update_flags)
            emit(d->out, kind == OP_AND ? OP_TEST : OP_COMPARE, d->size, REGISTER_NONE, a, b);
        emit(d->out, OP_MOVE, d->size, d->to, result, constant(0));
        return true;
    }
    return false;
}

static struct operand low_bits(int64_t count)
{
    return constant(count >= 64 ? -1 : (int64_t)((UINT64_C(1) << (count & 63)) - 1));
}

/* to = second operand KIND b, at the given size. */
static bool convert(struct decoding *d, enum operation_kind kind, unsigned size, struct operand b)
{
    emit(d->out, kind, size, d->to, read_operand(d, 1, SCRATCH_A), b);
    return true;
}

static bool move_keeping(struct decoding *d)
{
    uint64_t replaced = UINT64_C(0xffff) << (d->operands[1].shift.value & 63);

    emit(d->out, OP_AND, d->size, SCRATCH_B, read_operand(d, 0, SCRATCH_B),
         constant((int64_t)~replaced));
    return convert(d, OP_OR, d->size, slot(SCRATCH_B));
}

static bool decode_move(struct decoding *d)
{
    switch (d->id) {
    case ARM64_INS_MOV:
    case ARM64_INS_MOVZ:
    case ARM64_INS_ADR:
    case ARM64_INS_ADRP:
        return convert(d, OP_MOVE, d->size, constant(0));
    case ARM64_INS_MOVN:
    case ARM64_INS_MVN:
        return convert(d, OP_XOR, d->size, constant(-1));
    case ARM64_INS_NEG:
        return convert(d, OP_MULTIPLY, d->size, constant(-1));
    case ARM64_INS_MOVK:
        return move_keeping(d);
    case ARM64_INS_UXTB:
    case ARM64_INS_UXTH:
        return convert(d, OP_MOVE, d->id == ARM64_INS_UXTB ? 1 : 2, constant(0));
    case ARM64_INS_SXTB:
    case ARM64_INS_SXTH:
        return convert(d, OP_EXTEND, d->size, constant(d->id == ARM64_INS_SXTB ? 1 : 2));
    case ARM64_INS_SXTW:
        return convert(d, OP_EXTEND, d->size, constant(4));
    case ARM64_INS_UBFX:
        convert(d, OP_SHIFT_RIGHT, d->size, constant(d->operands[2].imm));
        emit(d->out, OP_AND, d->size, d->to, slot(d->to), low_bits(d->operands[3].imm));
        return true;
    case ARM64_INS_UBFIZ:
        convert(d, OP_AND, d->size, low_bits(d->operands[3].imm));
        emit(d->out, OP_SHIFT_LEFT, d->size, d->to, slot(d->to), constant(d->operands[2].imm));
        return true;
    case ARM64_INS_MADD:
        emit(d->out, OP_MULTIPLY, d->size, SCRATCH_C, read_operand(d, 1, SCRATCH_A),
             read_operand(d, 2, SCRATCH_B));
        emit(d->out, OP_ADD, d->size, d->to, slot(SCRATCH_C), last_operand(d));
        return true;
    case ARM64_INS_MSUB:
        emit(d->out, OP_MULTIPLY, d->size, SCRATCH_C, read_operand(d, 1, SCRATCH_A),
             read_operand(d, 2, SCRATCH_B));
        emit(d->out, OP_SUBTRACT, d->size, d->to, last_operand(d), slot(SCRATCH_C));
        return true;
    case ARM64_INS_MRS:
        if ((d->word & ~31U) != 0xd53bd040) /* of tpidr_el0 */
            return false;
        emit(d->out, OP_MOVE, 8, d->to, slot(THREAD_POINTER), constant(0));
        return true;
    default:
        return false;
    }
}

static bool choose(struct decoding *d, struct operand yes, struct operand no)
{
    emit(d->out, OP_SELECT, d->size, d->to, yes, no)->condition = condition_of(d);
    return true;
}

static bool set_flags(struct decoding *d, enum operation_kind kind, struct operand b)
{
    struct operation *operation =
        emit(d->out, kind, d->size, REGISTER_NONE, read_operand(d, 0, SCRATCH_A), b);

    operation->condition = condition_of(d);
    operation->c = constant(d->word & 15); /* only a conditional comparison has flags there */
    return true;
}

static struct operand plus_one(struct operand value)
{
    return slot_plus(value.slot, (int64_t)((uint64_t)value.offset + 1));
}

static bool decode_conditional(struct decoding *d)
{
    switch (d->id) {
    case ARM64_INS_CMP:
        return set_flags(d, OP_COMPARE, last_operand(d));
    case ARM64_INS_CMN:
        return set_flags(d, OP_COMPARE, negated(d, last_operand(d)));
    case ARM64_INS_TST:
        return set_flags(d, OP_TEST, last_operand(d));
    case ARM64_INS_CCMP:
        return set_flags(d, OP_COMPARE_IF, read_operand(d, 1, SCRATCH_B));
    case ARM64_INS_CCMN:
        return set_flags(d, OP_COMPARE_IF, negated(d, read_operand(d, 1, SCRATCH_B)));
    case ARM64_INS_CSEL:
        return choose(d, read_operand(d, 1, SCRATCH_A), last_operand(d));
    case ARM64_INS_CSINC:
        return choose(d, read_operand(d, 1, SCRATCH_A), plus_one(last_operand(d)));
    case ARM64_INS_CSINV:
        return choose(d, read_operand(d, 1, SCRATCH_A), inverted(d, last_operand(d)));
    case ARM64_INS_CINC:
        return choose(d, plus_one(last_operand(d)), last_operand(d));
    case ARM64_INS_CSET:
        return choose(d, constant(1), constant(0));
    case ARM64_INS_CSETM:
        return choose(d, constant(-1), constant(0));
    default:
        return false;
    }
}

/* How a load or store moves its data. A size of 0 is that of the register. */
struct transfer {
    uint16_t id;
    enum { LOADS, LOADS_SIGNED, LOADS_EXCLUSIVE, STORES, STORES_EXCLUSIVE } how;
    uint8_t size;
};

/* clang-format off */
#define SIZED(NAME, how) \
    { ARM64_INS_##NAME, how, 0 }, { ARM64_INS_##NAME##B, how, 1 }, { ARM64_INS_##NAME##H, how, 2 }
/* clang-format on */

static const struct transfer transfers[] = {
    SIZED(LDR, LOADS),
    SIZED(LDUR, LOADS),
    SIZED(LDAR, LOADS),
    SIZED(LDXR, LOADS_EXCLUSIVE),
    SIZED(LDAXR, LOADS_EXCLUSIVE),
    SIZED(STR, STORES),
    SIZED(STUR, STORES),
    SIZED(STLR, STORES),
    SIZED(STXR, STORES_EXCLUSIVE),
    SIZED(STLXR, STORES_EXCLUSIVE),
    { ARM64_INS_LDP, LOADS, 0 },
    { ARM64_INS_STP, STORES, 0 },
    { ARM64_INS_LDRSB, LOADS_SIGNED, 1 },
    { ARM64_INS_LDRSH, LOADS_SIGNED, 2 },
    { ARM64_INS_LDRSW, LOADS_SIGNED, 4 },
    { ARM64_INS_LDURSW, LOADS_SIGNED, 4 },
};

/* Leaves the address in SCRATCH_ADDRESS, since a load may overwrite its own base. */
static void compute_address(struct decoding *d, const cs_arm64_op *place)
{
    struct operand offset = constant(place->mem.disp);

    if (place->type == ARM64_OP_IMM) {
        emit(d->out, OP_MOVE, 8, SCRATCH_ADDRESS, constant(place->imm), constant(0));
        return;
    }
    if (place->mem.index)
        offset = adjust(d, place, register_value(d, place->mem.index, SCRATCH_B), 8, SCRATCH_B);
    emit(d->out, OP_ADD, 8, SCRATCH_ADDRESS, register_value(d, place->mem.base, SCRATCH_A), offset);
}

static void transfer_register(struct decoding *d, const struct transfer *transfer, unsigned name,
                              size_t position)
{
    unsigned size = transfer->size ? transfer->size : register_size(name);
    unsigned number = general_register(name);
    struct operand address = slot_plus(SCRATCH_ADDRESS, (int64_t)(position * size));

    if (transfer->how >= STORES)
        emit(d->out, transfer->how == STORES ? OP_STORE : OP_ATOMIC_STORE, size, REGISTER_NONE,
             address, register_value(d, name, SCRATCH_A));
    else if (number != REGISTER_NONE)
        emit(d->out, transfer->how == LOADS_EXCLUSIVE ? OP_LOAD_EXCLUSIVE : OP_LOAD, size, number,
             address, constant(0));
    if (transfer->how == LOADS_SIGNED)
        emit(d->out, OP_EXTEND, d->size, number, slot(number), constant(size));
}

static bool decode_transfer(struct decoding *d)
{
    const struct transfer *transfer = transfers;
    size_t place = 0, count = d->detail->op_count;

    while (transfer < transfers + COUNT_OF(transfers) && transfer->id != d->id)
        transfer++;
    while (place < count && d->operands[place].type == ARM64_OP_REG)
        place++;
    if (transfer == transfers + COUNT_OF(transfers) || place == count)
        return false;

    size_t first = transfer->how == STORES_EXCLUSIVE;
    compute_address(d, &d->operands[place]);
    for (size_t i = first; i < place; i++)
        transfer_register(d, transfer, d->operands[i].reg, i - first);
    if (transfer->how == STORES_EXCLUSIVE) /* it succeeds: nothing else runs */
        emit(d->out, OP_MOVE, 4, d->to, constant(0), constant(0));
    if (d->detail->writeback)
        emit(d->out, OP_ADD, 8, general_register(d->operands[place].mem.base),
             slot(SCRATCH_ADDRESS), place + 1 < count ? last_operand(d) : constant(0));
    return true;
}

static bool decode_flow(struct decoding *d)
{
    enum operation_kind test =
        d->id == ARM64_INS_CBZ || d->id == ARM64_INS_TBZ ? OP_JUMP_ZERO : OP_JUMP_NONZERO;

    switch (d->id) {
    case ARM64_INS_B:
    case ARM64_INS_BR:
        emit_jump(d->out, condition_of(d), last_operand(d));
        return true;
    case ARM64_INS_BL:
    case ARM64_INS_BLR:
        emit(d->out, OP_CALL, 8, REGISTER_NONE, last_operand(d), constant(0));
        return true;
    case ARM64_INS_RET:
        emit(d->out, OP_RETURN, 8, REGISTER_NONE, slot(d->word >> 5 & 31), constant(0));
        return true;
    case ARM64_INS_CBZ:
    case ARM64_INS_CBNZ:
        emit(d->out, test, d->size, REGISTER_NONE, last_operand(d), read_operand(d, 0, SCRATCH_A));
        return true;
    case ARM64_INS_TBZ:
    case ARM64_INS_TBNZ:
        emit(d->out, OP_AND, d->size, SCRATCH_A, read_operand(d, 0, SCRATCH_A),
             constant((int64_t)(UINT64_C(1) << (d->operands[1].imm & 63))));
        emit(d->out, test, d->size, REGISTER_NONE, last_operand(d), slot(SCRATCH_A));
        return true;
    case ARM64_INS_SVC:
        emit_bare(d->out, OP_SYSTEM_CALL);
        return true;
    case ARM64_INS_BRK:
    case ARM64_INS_HLT:
        emit_bare(d->out, OP_TRAP);
        return true;
    default:
        return false;
    }
}

/* Anything else is taken to write its first operand, and its second if it loads a pair. */
static void decode_other(struct decoding *d)
{
    emit_unknown(d->out, d->to);
    if (d->id == ARM64_INS_LDPSW || d->id == ARM64_INS_LDNP || d->id == ARM64_INS_LDXP ||
        d->id == ARM64_INS_LDAXP)
        emit_unknown(d->out, general_register(d->operands[1].reg));
    for (size_t i = 0; i < d->detail->op_count && d->detail->writeback; i++)
        if (d->operands[i].type == ARM64_OP_MEM)
            emit_unknown(d->out, general_register(d->operands[i].mem.base));
    if (d->detail->update_flags)
        emit_bare(d->out, OP_FORGET_FLAGS);
}

bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret)
{
    struct decoding d = { .to = REGISTER_NONE, .size = 8, .out = ret };

    if (size < sizeof d.word || address % sizeof d.word)
        return false;
    memcpy(&d.word, bytes, sizeof d.word);
    ret->length = sizeof d.word;
    ret->count = 0;
    /* Bits 25 to 28 are x111 for floating-point and SIMD data processing, and 0010 for SVE. */
    ret->computes_in_vectors = (d.word >> 25 & 7) == 7 || (d.word >> 25 & 15) == 2;
    if (aarch64_decode_extension(d.word, ret))
        return true;

    const cs_insn *source = disassemble(&disassembler, bytes, size, address);
    if (!source)
        return false;
    d.id = source->id;
    d.detail = &source->detail->arm64;
    d.operands = d.detail->operands;
    if (d.operands[0].type == ARM64_OP_REG) {
        d.to = general_register(d.operands[0].reg);
        d.size = register_size(d.operands[0].reg);
    }
    if (decode_transfer(&d) || decode_flow(&d))
        return true;
    if (d.size > 8 || !(decode_arithmetic(&d) || decode_move(&d) || decode_conditional(&d)))
        decode_other(&d);
    return true;
}
