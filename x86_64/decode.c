/* x86_64's integer instructions, as neutral operations. */
#include "base/attributes.h"
#include "unwind/cpu/disassembler.h"
#include "x86_64/arch.h"

static struct disassembler disassembler = { .cpu = CS_ARCH_X86, .mode = CS_MODE_64 };

struct x86_decoding {
    const cs_insn *source;
    const cs_x86_op *first, *second;
    unsigned size; /* of the first operand */
    struct instruction *out;
};

#define POINTER(X) X86_REG_R##X, X86_REG_E##X, X86_REG_##X, X86_REG_##X##L
#define NUMBERED(N) X86_REG_R##N, X86_REG_R##N##D, X86_REG_R##N##W, X86_REG_R##N##B

/* The register whose low part `name` is, or REGISTER_NONE. */
static unsigned general_register(unsigned name)
{
    static const uint16_t parts[][4] = {
        { X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL },
        { X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL },
        { X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL },
        { X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL },
        { POINTER(SI) },
        { POINTER(DI) },
        { POINTER(BP) },
        { POINTER(SP) },
        { NUMBERED(8) },
        { NUMBERED(9) },
        { NUMBERED(10) },
        { NUMBERED(11) },
        { NUMBERED(12) },
        { NUMBERED(13) },
        { NUMBERED(14) },
        { NUMBERED(15) },
    };

    for (unsigned number = 0; number < COUNT_OF(parts); number++)
        for (size_t part = 0; part < COUNT_OF(parts[0]); part++)
            if (parts[number][part] == name)
                return number;
    return REGISTER_NONE;
}

/* The register whose second byte `name` is, or REGISTER_NONE. */
static unsigned high_byte_register(unsigned name)
{
    static const uint16_t names[] = { X86_REG_AH, X86_REG_DH, X86_REG_CH, X86_REG_BH };

    for (unsigned number = 0; number < COUNT_OF(names); number++)
        if (names[number] == name)
            return number;
    return REGISTER_NONE;
}

static struct operand register_value(struct x86_decoding *d, unsigned name, unsigned scratch)
{
    unsigned number = general_register(name), high = high_byte_register(name);

    if (number != REGISTER_NONE)
        return slot(number);
    if (high != REGISTER_NONE)
        return emit_value(d->out, OP_SHIFT_RIGHT, 2, scratch, slot(high), constant(8));
    return emit_unknown(d->out, scratch);
}

static struct operand address_of(struct x86_decoding *d, const x86_op_mem *memory)
{
    unsigned base = general_register(memory->base), index = general_register(memory->index);
    struct operand address = slot_plus(base, memory->disp);

    if (memory->base == X86_REG_RIP)
        address = constant((int64_t)(d->source->address + d->source->size + memory->disp));
    if (memory->segment == X86_REG_GS || (memory->index && index == REGISTER_NONE))
        return emit_unknown(d->out, SCRATCH_ADDRESS);
    if (memory->index) {
        emit(d->out, OP_MULTIPLY, 8, SCRATCH_ADDRESS, slot(index), constant(memory->scale));
        address = emit_value(d->out, OP_ADD, 8, SCRATCH_ADDRESS, slot(SCRATCH_ADDRESS), address);
    }
    if (memory->segment == X86_REG_FS)
        address = emit_value(d->out, OP_ADD, 8, SCRATCH_ADDRESS, slot(THREAD_POINTER), address);
    return address;
}

static struct operand read_operand(struct x86_decoding *d, const cs_x86_op *operand,
                                   unsigned scratch)
{
    if (operand->type == X86_OP_IMM)
        return constant(operand->imm);
    if (operand->type == X86_OP_REG)
        return register_value(d, operand->reg, scratch);
    return emit_value(d->out, OP_LOAD, operand->size, scratch, address_of(d, &operand->mem),
                      constant(0));
}

static void write_register(struct x86_decoding *d, unsigned name, unsigned size,
                           struct operand value)
{
    unsigned number = general_register(name), high = high_byte_register(name);

    if (number != REGISTER_NONE) {
        emit(d->out, size < 4 ? OP_MERGE : OP_MOVE, size, number, value, constant(0));
    } else if (high != REGISTER_NONE) {
        emit(d->out, OP_MOVE, 1, SCRATCH_ADDRESS, value, constant(0));
        emit(d->out, OP_SHIFT_LEFT, 2, SCRATCH_ADDRESS, slot(SCRATCH_ADDRESS), constant(8));
        emit(d->out, OP_MERGE, 1, SCRATCH_ADDRESS, slot(high), constant(0));
        emit(d->out, OP_MERGE, 2, high, slot(SCRATCH_ADDRESS), constant(0));
    }
}

static void write_operand(struct x86_decoding *d, const cs_x86_op *operand, struct operand value)
{
    bool atomic =
        d->source->detail->x86.prefix[0] == X86_PREFIX_LOCK || d->source->id == X86_INS_XCHG;

    if (operand->type == X86_OP_REG)
        write_register(d, operand->reg, operand->size, value);
    else if (operand->type == X86_OP_MEM)
        emit(d->out, atomic ? OP_ATOMIC_STORE : OP_STORE, operand->size, REGISTER_NONE,
             address_of(d, &operand->mem), value);
}

/* first = first KIND b */
static void arithmetic(struct x86_decoding *d, enum operation_kind kind, struct operand b)
{
    bool clears = (kind == OP_XOR || kind == OP_SUBTRACT) && d->first->type == X86_OP_REG &&
                  b.slot != REGISTER_NONE && b.slot == general_register(d->first->reg);
    struct operand a = clears ? constant(0) : read_operand(d, d->first, SCRATCH_A);

    b = clears ? a : b;
    struct operand result = emit_value(d->out, kind, d->size, SCRATCH_C, a, b);
    if (kind == OP_SUBTRACT)
        emit(d->out, OP_COMPARE, d->size, REGISTER_NONE, a, b);
    else if (kind == OP_AND || kind == OP_OR || kind == OP_XOR)
        emit(d->out, OP_TEST, d->size, REGISTER_NONE, result, result);
    else
        emit(d->out, OP_RESULT_FLAGS, d->size, REGISTER_NONE, result, result);
    write_operand(d, d->first, result);
}

static bool set_flags(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = read_operand(d, d->first, SCRATCH_A);

    emit(d->out, kind, d->size, REGISTER_NONE, a, read_operand(d, d->second, SCRATCH_B));
    return true;
}

/* bts, btr and btc: tests a bit, then combines the operand with it. */
static bool change_bit(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = read_operand(d, d->first, SCRATCH_A);
    struct operand place = read_operand(d, d->second, SCRATCH_B);

    emit(d->out, OP_TEST_BIT, d->size, REGISTER_NONE, a, place);
    struct operand mask = emit_value(d->out, OP_SHIFT_LEFT, d->size, SCRATCH_B, constant(1), place);
    if (kind == OP_AND)
        emit(d->out, OP_XOR, d->size, SCRATCH_B, mask, constant(-1));
    write_operand(d, d->first, emit_value(d->out, kind, d->size, SCRATCH_C, a, mask));
    return true;
}

/* xchg, or xadd if `adds`. */
static bool exchange(struct x86_decoding *d, bool adds)
{
    const cs_x86_op *place = d->second->type == X86_OP_MEM ? d->second : d->first;
    const cs_x86_op *other = place == d->first ? d->second : d->first;
    struct operand old = emit_value(d->out, OP_MOVE, d->size, SCRATCH_A,
                                    read_operand(d, place, SCRATCH_A), constant(0));
    struct operand value = read_operand(d, other, SCRATCH_B);

    if (adds) {
        value = emit_value(d->out, OP_ADD, d->size, SCRATCH_B, value, old);
        emit(d->out, OP_RESULT_FLAGS, d->size, REGISTER_NONE, value, value);
    }
    write_operand(d, place, value);
    write_operand(d, other, old);
    return true;
}

static bool compare_and_swap(struct x86_decoding *d)
{
    if (d->first->type != X86_OP_MEM)
        return false;

    struct operand value = read_operand(d, d->second, SCRATCH_B);
    struct operand address = address_of(d, &d->first->mem);
    emit(d->out, OP_COMPARE_AND_SWAP, d->size, SCRATCH_A, address, value)->c = slot(RAX);
    emit(d->out, OP_COMPARE, d->size, REGISTER_NONE, slot(RAX), slot(SCRATCH_A));
    write_register(d, X86_REG_RAX, d->size, slot(SCRATCH_A));
    return true;
}

static struct operand pop(struct x86_decoding *d)
{
    emit(d->out, OP_LOAD, 8, SCRATCH_A, slot(RSP), constant(0));
    emit(d->out, OP_ADD, 8, RSP, slot(RSP), constant(8));
    return slot(SCRATCH_A);
}

static void push(struct x86_decoding *d, struct operand value)
{
    emit(d->out, OP_STORE, 8, REGISTER_NONE, slot_plus(RSP, -8), value);
    emit(d->out, OP_SUBTRACT, 8, RSP, slot(RSP), constant(8));
}

#define FORMS(CODE) X86_INS_J##CODE, X86_INS_SET##CODE, X86_INS_CMOV##CODE

static bool decode_conditional(struct x86_decoding *d)
{
    static const struct {
        uint16_t jump, set, move, condition;
    } forms[] = {
        { FORMS(E), IF_EQUAL },        { FORMS(NE), IF_NOT_EQUAL }, { FORMS(B), IF_BELOW },
        { FORMS(AE), IF_NOT_BELOW },   { FORMS(A), IF_ABOVE },      { FORMS(BE), IF_NOT_ABOVE },
        { FORMS(L), IF_LESS },         { FORMS(GE), IF_NOT_LESS },  { FORMS(G), IF_GREATER },
        { FORMS(LE), IF_NOT_GREATER }, { FORMS(S), IF_NEGATIVE },   { FORMS(NS), IF_NOT_NEGATIVE },
    };
    unsigned id = d->source->id;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct operand yes = constant(1), no = constant(0);
        if (id == forms[i].jump) {
            emit_jump(d->out, forms[i].condition, constant(d->first->imm));
            return true;
        }
        if (id == forms[i].move) {
            yes = read_operand(d, d->second, SCRATCH_B);
            no = read_operand(d, d->first, SCRATCH_A);
        } else if (id != forms[i].set) {
            continue;
        }
        emit(d->out, OP_SELECT, d->size, SCRATCH_C, yes, no)->condition = forms[i].condition;
        write_operand(d, d->first, slot(SCRATCH_C));
        return true;
    }
    return false;
}

static bool decode_arithmetic(struct x86_decoding *d)
{
    static const struct {
        uint16_t id, kind;
    } forms[] = {
        { X86_INS_ADD, OP_ADD },         { X86_INS_INC, OP_ADD },
        { X86_INS_SUB, OP_SUBTRACT },    { X86_INS_DEC, OP_SUBTRACT },
        { X86_INS_AND, OP_AND },         { X86_INS_OR, OP_OR },
        { X86_INS_XOR, OP_XOR },         { X86_INS_SHL, OP_SHIFT_LEFT },
        { X86_INS_SHR, OP_SHIFT_RIGHT }, { X86_INS_SAR, OP_SHIFT_SIGNED },
    };
    bool has_second = d->source->detail->x86.op_count > 1;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (d->source->id != forms[i].id)
            continue;
        arithmetic(d, forms[i].kind,
                   has_second ? read_operand(d, d->second, SCRATCH_B) : constant(1));
        return true;
    }
    return false;
}

static bool multiply(struct x86_decoding *d)
{
    const cs_x86 *x86 = &d->source->detail->x86;

    if (x86->op_count < 2)
        return false;
    struct operand a = read_operand(d, d->second, SCRATCH_A);
    struct operand b = read_operand(d, x86->op_count > 2 ? &x86->operands[2] : d->first, SCRATCH_B);
    write_operand(d, d->first, emit_value(d->out, OP_MULTIPLY, d->size, SCRATCH_C, a, b));
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

/* As in the index of a striped lock. */
static bool divide(struct x86_decoding *d)
{
    if (d->size < 4)
        return false;

    struct operand divisor = read_operand(d, d->first, SCRATCH_B);
    emit(d->out, OP_DIVIDE, d->size, SCRATCH_A, slot(RAX), divisor)->c = slot(RDX);
    emit(d->out, OP_MULTIPLY, d->size, SCRATCH_C, slot(SCRATCH_A), divisor);
    emit(d->out, OP_SUBTRACT, d->size, RDX, slot(RAX), slot(SCRATCH_C));
    emit(d->out, OP_MOVE, d->size, RAX, slot(SCRATCH_A), constant(0));
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

/* first = the last operand KIND b, at the given size. */
static bool convert(struct x86_decoding *d, enum operation_kind kind, unsigned size,
                    struct operand b)
{
    const cs_x86_op *from = d->source->detail->x86.op_count > 1 ? d->second : d->first;

    write_operand(d, d->first,
                  emit_value(d->out, kind, size, SCRATCH_A, read_operand(d, from, SCRATCH_A), b));
    return true;
}

static bool decode_data(struct x86_decoding *d)
{
    switch (d->source->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
        write_operand(d, d->first, read_operand(d, d->second, SCRATCH_A));
        return true;
    case X86_INS_MOVZX:
        return convert(d, OP_MOVE, d->second->size, constant(0));
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        return convert(d, OP_EXTEND, d->size, constant(d->second->size));
    case X86_INS_NOT:
        return convert(d, OP_XOR, d->size, constant(-1));
    case X86_INS_CDQE:
        emit(d->out, OP_EXTEND, 8, RAX, slot(RAX), constant(4));
        return true;
    case X86_INS_LEA:
        write_operand(d, d->first, address_of(d, &d->second->mem));
        return true;
    case X86_INS_NEG:
        arithmetic(d, OP_MULTIPLY, constant(-1));
        return true;
    case X86_INS_IMUL:
        return multiply(d);
    case X86_INS_DIV:
        return divide(d);
    case X86_INS_CMP:
        return set_flags(d, OP_COMPARE);
    case X86_INS_TEST:
        return set_flags(d, OP_TEST);
    case X86_INS_BT:
        return set_flags(d, OP_TEST_BIT);
    case X86_INS_BTS:
        return change_bit(d, OP_OR);
    case X86_INS_BTR:
        return change_bit(d, OP_AND);
    case X86_INS_BTC:
        return change_bit(d, OP_XOR);
    case X86_INS_XCHG:
    case X86_INS_XADD:
        return exchange(d, d->source->id == X86_INS_XADD);
    case X86_INS_CMPXCHG:
        return compare_and_swap(d);
    default:
        return false;
    }
}

static bool decode_flow(struct x86_decoding *d)
{
    switch (d->source->id) {
    case X86_INS_NOP:
    case X86_INS_PAUSE:
    case X86_INS_ENDBR64:
        return true;
    case X86_INS_PUSH:
        push(d, read_operand(d, d->first, SCRATCH_A));
        return true;
    case X86_INS_POP:
        write_operand(d, d->first, pop(d));
        return true;
    case X86_INS_LEAVE:
        emit(d->out, OP_MOVE, 8, RSP, slot(RBP), constant(0));
        write_register(d, X86_REG_RBP, 8, pop(d));
        return true;
    case X86_INS_JMP:
        emit_jump(d->out, IF_ALWAYS, read_operand(d, d->first, SCRATCH_A));
        return true;
    case X86_INS_CALL:
        emit(d->out, OP_CALL, 8, REGISTER_NONE, read_operand(d, d->first, SCRATCH_A), constant(0));
        return true;
    case X86_INS_RET:
        emit(d->out, OP_RETURN, 8, REGISTER_NONE, pop(d), constant(0));
        return true;
    case X86_INS_SYSCALL:
        emit_unknown(d->out, RCX);
        emit_unknown(d->out, R11);
        emit_bare(d->out, OP_SYSTEM_CALL);
        return true;
    case X86_INS_HLT:
    case X86_INS_INT3:
    case X86_INS_UD2:
        emit_bare(d->out, OP_TRAP);
        return true;
    default:
        if (d->first->type != X86_OP_IMM ||
            !cs_insn_group(disassembler.handle, d->source, CS_GRP_JUMP))
            return false;
        emit_jump(d->out, IF_UNKNOWN, constant(d->first->imm));
        return true;
    }
}

/* Anything else makes what it writes unknown. */
static void decode_other(struct x86_decoding *d)
{
    const cs_x86 *x86 = &d->source->detail->x86;
    cs_regs read, written;
    uint8_t read_count, written_count = 0;

    /* Capstone 4 marks the destination of some vector stores as read. */
    if (d->first->type == X86_OP_MEM && (x86->op_count > 1 || (d->first->access & CS_AC_WRITE)))
        write_operand(d, d->first, emit_unknown(d->out, SCRATCH_A));
    cs_regs_access(disassembler.handle, d->source, read, &read_count, written, &written_count);
    for (unsigned i = 0; i < written_count; i++) {
        unsigned number = general_register(written[i]);
        if (written[i] == X86_REG_EFLAGS)
            emit_bare(d->out, OP_FORGET_FLAGS);
        else
            emit_unknown(d->out, number == REGISTER_NONE ? high_byte_register(written[i]) : number);
    }
}

/* Copies and clearing do not count: compilers use these registers for any struct. */
static bool computes_in_vectors(const cs_insn *source)
{
    const cs_x86 *x86 = &source->detail->x86;
    bool is_x87 = x86->opcode[0] >= 0xd8 && x86->opcode[0] <= 0xdf;

    for (size_t i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];
        if (operand->type == X86_OP_REG && operand->reg >= X86_REG_XMM0 &&
            operand->reg <= X86_REG_ZMM31)
            return !strstr(source->mnemonic, "mov") &&
                   !(strstr(source->mnemonic, "xor") && operand[1].type == X86_OP_REG &&
                     operand[1].reg == operand->reg && x86->op_count == 2);
    }
    return is_x87;
}

bool x86_64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret)
{
    const cs_insn *source = disassemble(&disassembler, bytes, size, address);

    if (!source)
        return false;
    const cs_x86_op *operands = source->detail->x86.operands;
    struct x86_decoding d = { source, &operands[0], &operands[1], operands[0].size, ret };
    ret->length = (uint8_t)source->size;
    ret->count = 0;
    ret->computes_in_vectors = computes_in_vectors(source);
    if (!decode_data(&d) && !decode_arithmetic(&d) && !decode_conditional(&d) && !decode_flow(&d))
        decode_other(&d);
    return true;
}
