/* x86_64's moves, jumps and calls, as neutral operations, and what is not modelled. */
#include "base/attributes.h"
#include "base/strings.h"
#include "x86_64/decoding.h"

static struct disassembler disassembler = { .cpu = CS_ARCH_X86, .mode = CS_MODE_64 };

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
        { FORMS(E), IF_EQUAL },    { FORMS(NE), IF_NOT_EQUAL },
        { FORMS(B), IF_BELOW },    { FORMS(AE), IF_NOT_BELOW },
        { FORMS(A), IF_ABOVE },    { FORMS(BE), IF_NOT_ABOVE },
        { FORMS(L), IF_LESS },     { FORMS(GE), IF_NOT_LESS },
        { FORMS(G), IF_GREATER },  { FORMS(LE), IF_NOT_GREATER },
        { FORMS(S), IF_NEGATIVE }, { FORMS(NS), IF_NOT_NEGATIVE },
        { FORMS(O), IF_OVERFLOW }, { FORMS(NO), IF_NOT_OVERFLOW },
        { FORMS(P), IF_UNKNOWN },  { FORMS(NP), IF_NOT_UNKNOWN },
    };
    unsigned id = d->source->id;

    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        struct operand yes = constant(1), no = constant(0);
        if (id == forms[i].jump) {
            emit_jump(d->out, forms[i].condition, constant(d->first->imm));
            return true;
        }
        if (id == forms[i].move) {
            yes = x86_read(d, d->second, SCRATCH_B);
            no = x86_read(d, d->first, SCRATCH_A);
        } else if (id != forms[i].set) {
            continue;
        }
        x86_write(d, d->first,
                  emit_select(d->out, forms[i].condition, d->size, SCRATCH_C, yes, no));
        return true;
    }
    return false;
}

/* movs and stos, with or without rep. */
static bool decode_string(struct x86_decoding *d)
{
    const cs_x86 *x86 = &d->source->detail->x86;
    unsigned opcode = x86->opcode[0] & ~1U;
    bool copies = opcode == 0xa4, repeats = x86->prefix[0] != 0;
    struct operand count = repeats ? slot(RCX) : constant(1);

    if ((!copies && opcode != 0xaa) || d->first->type != X86_OP_MEM ||
        d->first->mem.base != X86_REG_RDI || (d->second->type == X86_OP_REG) == copies ||
        x86->prefix[1])
        return false;
    emit(d->out, copies ? OP_COPY : OP_FILL, d->size, REGISTER_NONE, slot(RDI),
         slot(copies ? RSI : RAX))
        ->c = count;
    emit(d->out, OP_MULTIPLY, 8, SCRATCH_A, slot(DIRECTION), constant(d->size));
    emit(d->out, OP_MULTIPLY, 8, SCRATCH_A, slot(SCRATCH_A), count);
    emit(d->out, OP_ADD, 8, RDI, slot(RDI), slot(SCRATCH_A));
    if (copies)
        emit(d->out, OP_ADD, 8, RSI, slot(RSI), slot(SCRATCH_A));
    if (repeats)
        emit_move(d->out, 8, RCX, constant(0));
    return true;
}

/* first = the last operand KIND b, at the given size. */
static bool convert(struct x86_decoding *d, enum operation_kind kind, unsigned size,
                    struct operand b)
{
    const cs_x86_op *from = d->source->detail->x86.op_count > 1 ? d->second : d->first;

    x86_write(d, d->first,
              emit_value(d->out, kind, size, SCRATCH_A, x86_read(d, from, SCRATCH_A), b));
    return true;
}

static bool decode_data(struct x86_decoding *d)
{
    switch (d->source->id) {
    case X86_INS_MOV:
    case X86_INS_MOVABS:
    case X86_INS_MOVNTI:
        x86_write(d, d->first, x86_read(d, d->second, SCRATCH_A));
        return true;
    case X86_INS_MOVZX:
        return convert(d, OP_MOVE, d->second->size, constant(0));
    case X86_INS_MOVSX:
    case X86_INS_MOVSXD:
        return convert(d, OP_EXTEND, d->size, constant(d->second->size));
    case X86_INS_NOT:
        return convert(d, OP_XOR, d->size, constant(-1));
    case X86_INS_BSWAP:
    case X86_INS_MOVBE:
        return convert(d, OP_REVERSE_BYTES, d->size, constant(0));
    case X86_INS_CWDE:
        emit(d->out, OP_EXTEND, 4, RAX, slot(RAX), constant(2));
        return true;
    case X86_INS_CDQ:
    case X86_INS_CQO:
        emit(d->out, OP_SHIFT_SIGNED, d->source->id == X86_INS_CDQ ? 4 : 8, RDX, slot(RAX),
             constant(63));
        return true;
    case X86_INS_CLD:
    case X86_INS_STD:
        emit_move(d->out, 8, DIRECTION, constant(d->source->id == X86_INS_CLD ? 1 : -1));
        return true;
    case X86_INS_CDQE:
        emit(d->out, OP_EXTEND, 8, RAX, slot(RAX), constant(4));
        return true;
    case X86_INS_LEA:
        x86_write(d, d->first, x86_address(d, &d->second->mem));
        return true;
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
    case X86_INS_LFENCE:
    case X86_INS_MFENCE:
    case X86_INS_SFENCE:
    case X86_INS_PREFETCHNTA:
    case X86_INS_PREFETCHT0:
    case X86_INS_PREFETCHT1:
    case X86_INS_PREFETCHT2:
    case X86_INS_PREFETCHW:
        return true;
    case X86_INS_PUSH:
        push(d, x86_read(d, d->first, SCRATCH_A));
        return true;
    case X86_INS_POP:
        x86_write(d, d->first, pop(d));
        return true;
    case X86_INS_ENTER: /* no compiler uses its levels of nesting */
        push(d, slot(RBP));
        emit_move(d->out, 8, RBP, slot(RSP));
        emit(d->out, OP_SUBTRACT, 8, RSP, slot(RSP), constant(d->first->imm & UINT16_MAX));
        if (d->second->imm)
            emit_bare(d->out, OP_TRAP);
        return true;
    case X86_INS_LEAVE:
        emit(d->out, OP_MOVE, 8, RSP, slot(RBP), constant(0));
        x86_write_register(d, X86_REG_RBP, 8, pop(d));
        return true;
    case X86_INS_JMP:
        emit_jump(d->out, IF_ALWAYS, x86_read(d, d->first, SCRATCH_A));
        return true;
    case X86_INS_CALL:
        emit(d->out, OP_CALL, 8, REGISTER_NONE, x86_read(d, d->first, SCRATCH_A), constant(0));
        return true;
    case X86_INS_RET:
        pop(d);
        if (d->source->detail->x86.op_count)
            emit(d->out, OP_ADD, 8, RSP, slot(RSP), constant(d->first->imm & UINT16_MAX));
        emit(d->out, OP_RETURN, 8, REGISTER_NONE, slot(SCRATCH_A), constant(0));
        return true;
    case X86_INS_SYSCALL:
        emit_unknown(d->out, RCX);
        emit_unknown(d->out, R11);
        emit_bare(d->out, OP_SYSTEM_CALL);
        return true;
    case X86_INS_JRCXZ:
    case X86_INS_JECXZ:
        emit(d->out, OP_JUMP_ZERO, d->source->id == X86_INS_JRCXZ ? 8 : 4, REGISTER_NONE,
             constant(d->first->imm), slot(RCX));
        return true;
    case X86_INS_HLT:
    case X86_INS_INT:
    case X86_INS_SYSENTER:
    case X86_INS_INT3:
    case X86_INS_UD2:
        emit_bare(d->out, OP_TRAP);
        return true;
    default:
        return false;
    }
}

/* Capstone's marks of what is read and written have gaps, which these patterns fill. */
static const char *const storing = "fst* fnst* fist* fbstp *stmxcsr *save* *cmpxchg* rcl rcr";
static const char *const vector_tests = "*comis* *test* *pcmp*str*";
static const char *const changing_other_vectors = "*xrstor* vzero* *gather* *pcmp*strm";

static void forget_memory(struct x86_decoding *d)
{
    /* xsave writes at least this much. How much more depends on the CPU. */
    enum { SAVE_AREA_BYTES = 576, X87_STATE_BYTES = 28 };
    const char *name = d->source->mnemonic;

    if (d->first->type != X86_OP_MEM ||
        !(d->source->detail->x86.op_count > 1 || (d->first->access & CS_AC_WRITE) ||
          string_matches(name, storing)))
        return;
    struct operand nothing = emit_unknown(d->out, SCRATCH_A);
    unsigned size = strstr(name, "save")  ? SAVE_AREA_BYTES
                    : strstr(name, "env") ? X87_STATE_BYTES
                                          : 0;
    if (size)
        emit(d->out, OP_STORE, size, REGISTER_NONE, x86_address(d, &d->first->mem), nothing);
    else
        x86_write(d, d->first, nothing);
}

static void forget_register(struct x86_decoding *d, unsigned name)
{
    unsigned number = x86_general_register(name);

    emit_unknown(d->out, number == REGISTER_NONE ? x86_high_byte_register(name) : number);
}

static bool names_vector(const cs_x86 *x86)
{
    for (size_t i = 0; i < x86->op_count; i++)
        if (x86_vector(&x86->operands[i]) != REGISTER_NONE)
            return true;
    return false;
}

/* Anything else makes what it writes unknown. */
static void decode_other(struct x86_decoding *d)
{
    const char *name = d->source->mnemonic;
    unsigned vector = x86_vector(d->first);
    bool tests = string_matches(name, vector_tests);
    cs_regs read, written;
    uint8_t read_count, written_count = 0;

    d->out->unmodelled = true;
    forget_memory(d);
    cs_regs_access(disassembler.handle, d->source, read, &read_count, written, &written_count);
    for (unsigned i = 0; i < written_count; i++)
        forget_register(d, written[i]);
    if (d->first->type == X86_OP_REG)
        forget_register(d, d->first->reg);
    if (string_matches(name, "*cmpxchg*")) {
        emit_unknown(d->out, RAX);
        emit_unknown(d->out, RDX);
    }
    if (string_matches(name, changing_other_vectors))
        emit_bare(d->out, OP_FORGET_VECTORS);
    else if (vector != REGISTER_NONE && !tests)
        for (unsigned lane = 0; lane < VECTOR_LANES; lane++)
            emit_unknown(d->out, vector_lane(vector, lane));
    if (tests || !(names_vector(&d->source->detail->x86) || d->source->id == X86_INS_VZEROUPPER))
        emit_bare(d->out, OP_FORGET_FLAGS);
    if (d->first->type == X86_OP_IMM &&
        (string_matches(name, "loop*") ||
         cs_insn_group(disassembler.handle, d->source, CS_GRP_JUMP)))
        emit_jump(d->out, IF_UNKNOWN, constant(d->first->imm));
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
    ret->unmodelled = false;
    if (!decode_data(&d) && !decode_flow(&d) && !x86_decode_arithmetic(&d) &&
        !decode_conditional(&d) && !decode_string(&d) && !x86_decode_vector(&d))
        decode_other(&d);
    return true;
}
