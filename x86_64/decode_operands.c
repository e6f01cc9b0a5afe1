/* Reading and writing the operands of x86_64's instructions. */
#include "base/attributes.h"
#include "x86_64/decoding.h"

#define POINTER(X) X86_REG_R##X, X86_REG_E##X, X86_REG_##X, X86_REG_##X##L
#define NUMBERED(N) X86_REG_R##N, X86_REG_R##N##D, X86_REG_R##N##W, X86_REG_R##N##B

unsigned x86_general_register(unsigned name)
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

unsigned x86_high_byte_register(unsigned name)
{
    static const uint16_t names[] = { X86_REG_AH, X86_REG_DH, X86_REG_CH, X86_REG_BH };

    for (unsigned number = 0; number < COUNT_OF(names); number++)
        if (names[number] == name)
            return number;
    return REGISTER_NONE;
}

static struct operand register_value(struct x86_decoding *d, unsigned name, unsigned scratch)
{
    unsigned number = x86_general_register(name), high = x86_high_byte_register(name);

    if (number != REGISTER_NONE)
        return slot(number);
    if (high != REGISTER_NONE)
        return emit_value(d->out, OP_SHIFT_RIGHT, 2, scratch, slot(high), constant(8));
    return emit_unknown(d->out, scratch);
}

struct operand x86_address(struct x86_decoding *d, const x86_op_mem *memory)
{
    unsigned base = x86_general_register(memory->base), index = x86_general_register(memory->index);
    struct operand address = slot_plus(base, memory->disp);

    if (memory->base == X86_REG_RIP || memory->base == X86_REG_EIP)
        address = constant((int64_t)(d->source->address + d->source->size + memory->disp));
    if (memory->segment == X86_REG_GS || (memory->index && index == REGISTER_NONE))
        return emit_unknown(d->out, SCRATCH_ADDRESS);
    if (memory->index) {
        emit(d->out, OP_MULTIPLY, 8, SCRATCH_ADDRESS, slot(index), constant(memory->scale));
        address = emit_value(d->out, OP_ADD, 8, SCRATCH_ADDRESS, slot(SCRATCH_ADDRESS), address);
    }
    if (d->source->detail->x86.prefix[3] == X86_PREFIX_ADDRSIZE)
        address = emit_value(d->out, OP_MOVE, 4, SCRATCH_ADDRESS, address, constant(0));
    if (memory->segment == X86_REG_FS && d->source->id != X86_INS_LEA)
        address = emit_value(d->out, OP_ADD, 8, SCRATCH_ADDRESS, slot(THREAD_POINTER), address);
    return address;
}

struct operand x86_read(struct x86_decoding *d, const cs_x86_op *operand, unsigned scratch)
{
    if (operand->type == X86_OP_IMM)
        return constant(operand->imm);
    if (operand->type == X86_OP_REG)
        return register_value(d, operand->reg, scratch);
    return emit_value(d->out, OP_LOAD, operand->size, scratch, x86_address(d, &operand->mem),
                      constant(0));
}

void x86_write_register(struct x86_decoding *d, unsigned name, unsigned size, struct operand value)
{
    unsigned number = x86_general_register(name), high = x86_high_byte_register(name);

    if (number != REGISTER_NONE) {
        emit(d->out, size < 4 ? OP_MERGE : OP_MOVE, size, number, value, constant(0));
    } else if (high != REGISTER_NONE) {
        emit(d->out, OP_MOVE, 1, SCRATCH_ADDRESS, value, constant(0));
        emit(d->out, OP_SHIFT_LEFT, 2, SCRATCH_ADDRESS, slot(SCRATCH_ADDRESS), constant(8));
        emit(d->out, OP_MERGE, 1, SCRATCH_ADDRESS, slot(high), constant(0));
        emit(d->out, OP_MERGE, 2, high, slot(SCRATCH_ADDRESS), constant(0));
    }
}

void x86_write(struct x86_decoding *d, const cs_x86_op *operand, struct operand value)
{
    bool atomic =
        d->source->detail->x86.prefix[0] == X86_PREFIX_LOCK || d->source->id == X86_INS_XCHG;

    if (operand->type == X86_OP_REG)
        x86_write_register(d, operand->reg, operand->size, value);
    else if (operand->type == X86_OP_MEM)
        emit(d->out, atomic ? OP_ATOMIC_STORE : OP_STORE, operand->size, REGISTER_NONE,
             x86_address(d, &operand->mem), value);
}

unsigned x86_vector(const cs_x86_op *operand)
{
    static const uint16_t banks[] = { X86_REG_XMM0, X86_REG_YMM0, X86_REG_ZMM0 };

    for (size_t i = 0; i < COUNT_OF(banks) && operand->type == X86_OP_REG; i++)
        if (operand->reg >= banks[i] && operand->reg - banks[i] < VECTOR_COUNT)
            return operand->reg - banks[i];
    return REGISTER_NONE;
}
