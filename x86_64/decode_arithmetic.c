/* x86_64's integer arithmetic and atomics, with their flags. */
#include "base/attributes.h"
#include "x86_64/decoding.h"

/* x86's carry is the opposite of FLAG_CARRY, which only a subtraction gets right by itself. */
static struct operation *emit_flags(struct x86_decoding *d, enum operation_kind kind,
                                    struct operand a, struct operand b)
{
    struct operation *operation = emit(d->out, kind, d->size, REGISTER_NONE, a, b);

    operation->inverts_carry = kind == OP_SUM_FLAGS || kind == OP_TEST;
    return operation;
}

static const cs_x86_op *last_operand(const struct x86_decoding *d)
{
    return d->first + d->source->detail->x86.op_count - 1;
}

static bool names_one_register_twice(const struct x86_decoding *d)
{
    return d->first->type == X86_OP_REG && d->second->type == X86_OP_REG &&
           d->first->reg == d->second->reg;
}

/* first = a KIND b. Gives the operation that sets the flags. */
static struct operation *combine(struct x86_decoding *d, enum operation_kind kind, struct operand a,
                                 struct operand b)
{
    struct operand result = emit_value(d->out, kind, d->size, SCRATCH_C, a, b);
    struct operation *flags = kind == OP_ADD        ? emit_flags(d, OP_SUM_FLAGS, a, b)
                              : kind == OP_SUBTRACT ? emit_flags(d, OP_COMPARE, a, b)
                                                    : emit_flags(d, OP_TEST, result, result);

    x86_write(d, d->first, result);
    return flags;
}

static bool binary(struct x86_decoding *d, enum operation_kind kind)
{
    bool clears = (kind == OP_XOR || kind == OP_SUBTRACT) && names_one_register_twice(d);
    struct operand a = clears ? constant(0) : x86_read(d, d->first, SCRATCH_A);

    combine(d, kind, a, clears ? a : x86_read(d, d->second, SCRATCH_B));
    return true;
}

static bool count_by_one(struct x86_decoding *d, enum operation_kind kind)
{
    combine(d, kind, x86_read(d, d->first, SCRATCH_A), constant(1))->keeps = FLAG_CARRY;
    return true;
}

/* adc, or sbb, which is a + ~b + "no borrow". */
static bool with_carry(struct x86_decoding *d, bool subtracts)
{
    bool cancels = subtracts && names_one_register_twice(d);
    struct operand a = cancels ? constant(0) : x86_read(d, d->first, SCRATCH_A);
    struct operand b = cancels ? a : x86_read(d, d->second, SCRATCH_B);
    struct operand carry = emit_select(d->out, subtracts ? IF_NOT_BELOW : IF_BELOW, 8, SCRATCH_D,
                                       constant(1), constant(0));

    if (subtracts)
        b = emit_value(d->out, OP_XOR, d->size, SCRATCH_B, b, constant(-1));
    struct operation *flags = emit_flags(d, OP_SUM_FLAGS, a, b);
    flags->c = carry;
    flags->inverts_carry = !subtracts;
    struct operand sum = emit_value(d->out, OP_ADD, d->size, SCRATCH_C, a, b);
    x86_write(d, d->first, emit_value(d->out, OP_ADD, d->size, SCRATCH_C, sum, carry));
    return true;
}

static bool only_flags(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = x86_read(d, d->first, SCRATCH_A);

    emit_flags(d, kind, a, x86_read(d, d->second, SCRATCH_B));
    return true;
}

static struct operand shift_count(struct x86_decoding *d)
{
    return last_operand(d) == d->first ? constant(1) : x86_read(d, last_operand(d), SCRATCH_B);
}

static bool shift(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = x86_read(d, d->first, SCRATCH_A), count = shift_count(d);
    struct operand result = emit_value(d->out, kind, d->size, SCRATCH_C, a, count);
    int64_t width = INT64_C(8) * d->size;

    /* A count of zero leaves the flags, so one in a register makes them unknown. */
    if (count.slot == REGISTER_NONE && count.offset > 0 && count.offset < width) {
        emit_flags(d, OP_TEST_BIT, a,
                   constant(kind == OP_SHIFT_LEFT ? width - count.offset : count.offset - 1));
        emit_flags(d, OP_RESULT_FLAGS, result, result)->keeps = FLAG_CARRY;
    } else {
        emit_bare(d->out, OP_FORGET_FLAGS);
    }
    x86_write(d, d->first, result);
    return true;
}

static bool rotate(struct x86_decoding *d, bool left)
{
    struct operand a = x86_read(d, d->first, SCRATCH_A), count = shift_count(d);

    if (left)
        count = emit_value(d->out, OP_SUBTRACT, 1, SCRATCH_B, constant(0), count);
    x86_write(d, d->first, emit_value(d->out, OP_ROTATE_RIGHT, d->size, SCRATCH_C, a, count));
    emit_flags(d, OP_FORGET_FLAGS, constant(0), constant(0))->keeps = FLAG_ZERO | FLAG_NEGATIVE;
    return true;
}

/* shld and shrd, which fill with the bits of their second operand. */
static bool shift_double(struct x86_decoding *d, enum operation_kind kind)
{
    enum operation_kind opposite = kind == OP_SHIFT_LEFT ? OP_SHIFT_RIGHT : OP_SHIFT_LEFT;

    if (d->size < 4 || last_operand(d) == d->second)
        return false;
    struct operand a = x86_read(d, d->first, SCRATCH_A), count = shift_count(d);
    /* In two steps, since the whole width is too much for one. */
    struct operand fill = emit_value(d->out, opposite, d->size, SCRATCH_C,
                                     x86_read(d, d->second, SCRATCH_C), constant(1));
    emit(d->out, opposite, d->size, SCRATCH_C, fill,
         emit_value(d->out, OP_XOR, 1, SCRATCH_D, count, constant(-1)));
    a = emit_value(d->out, kind, d->size, SCRATCH_A, a, count);
    x86_write(d, d->first, emit_value(d->out, OP_OR, d->size, SCRATCH_C, a, fill));
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

/* shlx and its kin: first = second KIND third, with no flags. */
static bool shift_quietly(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = x86_read(d, d->second, SCRATCH_A);

    x86_write(d, d->first, emit_value(d->out, kind, d->size, SCRATCH_C, a, shift_count(d)));
    return true;
}

/* bt, which is OP_MOVE here; or bts, btr and btc, which then combine the operand with the bit. */
static bool test_bit(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand place = x86_read(d, d->second, SCRATCH_B);
    bool in_array = d->first->type == X86_OP_MEM && d->second->type == X86_OP_REG;
    struct operand address = constant(0), a;

    if (in_array) {
        emit(d->out, OP_EXTEND, 8, SCRATCH_D, place, constant(d->size));
        emit(d->out, OP_SHIFT_SIGNED, 8, SCRATCH_D, slot(SCRATCH_D), constant(3));
        emit(d->out, OP_AND, 8, SCRATCH_D, slot(SCRATCH_D), constant(-(int64_t)d->size));
        address = emit_value(d->out, OP_ADD, 8, SCRATCH_D, slot(SCRATCH_D),
                             x86_address(d, &d->first->mem));
        a = emit_value(d->out, OP_LOAD, d->size, SCRATCH_A, address, constant(0));
    } else {
        a = x86_read(d, d->first, SCRATCH_A);
    }
    emit_flags(d, OP_TEST_BIT, a, place)->keeps = FLAG_ZERO;
    if (kind == OP_MOVE)
        return true;

    place = emit_value(d->out, OP_AND, 1, SCRATCH_B, place, constant(INT64_C(8) * d->size - 1));
    struct operand mask = emit_value(d->out, OP_SHIFT_LEFT, d->size, SCRATCH_B, constant(1), place);
    if (kind == OP_AND)
        emit(d->out, OP_XOR, d->size, SCRATCH_B, mask, constant(-1));
    x86_write(d, d->first, emit_value(d->out, kind, d->size, SCRATCH_C, a, mask));
    if (in_array)
        d->out->operations[d->out->count - 1].a = address;
    return true;
}

/* bsf and bsr, which leave their destination if there is no bit to find. */
static bool find_bit(struct x86_decoding *d, enum operation_kind kind)
{
    unsigned to = x86_general_register(d->first->reg);

    struct operand a = x86_read(d, d->second, SCRATCH_A);
    struct operand place = emit_value(d->out, kind, d->size, SCRATCH_C, a, constant(0));
    if (kind == OP_LEADING_ZEROS)
        emit(d->out, OP_XOR, d->size, SCRATCH_C, place, constant(INT64_C(8) * d->size - 1));
    emit_flags(d, OP_ZERO_FLAG, a, a);
    if (d->size < 4)
        x86_write(d, d->first, emit_select(d->out, IF_EQUAL, d->size, SCRATCH_C, slot(to), place));
    else
        emit_select(d->out, IF_EQUAL, 8, to, slot(to), place);
    return true;
}

static bool count_bits(struct x86_decoding *d, enum operation_kind kind)
{
    struct operand a = x86_read(d, d->second, SCRATCH_A);
    struct operand count = emit_value(d->out, kind, d->size, SCRATCH_C, a, constant(0));

    emit_flags(d, OP_ZERO_FLAG, count, count);
    x86_write(d, d->first, count);
    return true;
}

static bool and_not(struct x86_decoding *d)
{
    struct operand a = emit_value(d->out, OP_XOR, d->size, SCRATCH_A,
                                  x86_read(d, d->second, SCRATCH_A), constant(-1));

    combine(d, OP_AND, a, x86_read(d, last_operand(d), SCRATCH_B));
    return true;
}

/* xchg, or xadd if `adds`. */
static bool exchange(struct x86_decoding *d, bool adds)
{
    const cs_x86_op *place = d->second->type == X86_OP_MEM ? d->second : d->first;
    const cs_x86_op *other = place == d->first ? d->second : d->first;
    struct operand old =
        emit_value(d->out, OP_MOVE, d->size, SCRATCH_A, x86_read(d, place, SCRATCH_A), constant(0));
    struct operand value = x86_read(d, other, SCRATCH_B);

    if (adds) {
        emit_flags(d, OP_SUM_FLAGS, old, value);
        value = emit_value(d->out, OP_ADD, d->size, SCRATCH_B, value, old);
    }
    x86_write(d, place, value);
    if (!names_one_register_twice(d))
        x86_write(d, other, old);
    return true;
}

static bool compare_and_swap(struct x86_decoding *d)
{
    if (d->first->type != X86_OP_MEM)
        return false;

    struct operand value = x86_read(d, d->second, SCRATCH_B), found = slot(SCRATCH_A);
    struct operand address = x86_address(d, &d->first->mem);
    emit(d->out, OP_COMPARE_AND_SWAP, d->size, SCRATCH_A, address, value)->c = slot(RAX);
    emit_flags(d, OP_COMPARE, slot(RAX), found);
    if (d->size == 4) /* only a failure clears the upper half */
        emit_select(d->out, IF_EQUAL, 8, RAX, slot(RAX), found);
    emit(d->out, OP_MERGE, d->size, RAX, found, constant(0));
    return true;
}

/* Where one-operand multiplication and division keep the upper half. */
static cs_x86_op upper_half(const struct x86_decoding *d)
{
    return (cs_x86_op){ .type = X86_OP_REG,
                        .reg = d->size == 1 ? X86_REG_AH : X86_REG_RDX,
                        .size = d->size };
}

static bool multiply(struct x86_decoding *d, bool is_signed)
{
    const cs_x86_op *last = last_operand(d);
    bool wide = last == d->first;
    struct operand a = wide ? slot(RAX) : x86_read(d, last - 1, SCRATCH_A);
    struct operand b = x86_read(d, last, SCRATCH_B);
    struct operand low = emit_value(d->out, OP_MULTIPLY, d->size, SCRATCH_C, a, b);
    struct operand high = emit_value(d->out, is_signed ? OP_MULTIPLY_HIGH_SIGNED : OP_MULTIPLY_HIGH,
                                     d->size, SCRATCH_D, a, b);
    cs_x86_op upper = upper_half(d);

    emit_flags(d, OP_PRODUCT_FLAGS, high,
               is_signed
                   ? emit_value(d->out, OP_SHIFT_SIGNED, d->size, SCRATCH_A, low, constant(63))
                   : constant(0));
    x86_write_register(d, wide ? X86_REG_RAX : d->first->reg, d->size, low);
    if (wide)
        x86_write(d, &upper, high);
    return true;
}

static bool divide(struct x86_decoding *d, enum operation_kind kind)
{
    cs_x86_op upper = upper_half(d);
    struct operand divisor = x86_read(d, d->first, SCRATCH_B);
    struct operand high = x86_read(d, &upper, SCRATCH_D);

    emit(d->out, kind, d->size, SCRATCH_A, slot(RAX), divisor)->c = high;
    emit(d->out, OP_MULTIPLY, d->size, SCRATCH_C, slot(SCRATCH_A), divisor);
    emit(d->out, OP_SUBTRACT, d->size, SCRATCH_C, slot(RAX), slot(SCRATCH_C));
    x86_write_register(d, X86_REG_RAX, d->size, slot(SCRATCH_A));
    x86_write(d, &upper, slot(SCRATCH_C));
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

bool x86_decode_arithmetic(struct x86_decoding *d)
{
    static const struct {
        uint16_t id, kind;
        bool (*decode)(struct x86_decoding *d, enum operation_kind kind);
    } forms[] = {
        { X86_INS_ADD, OP_ADD, binary },
        { X86_INS_SUB, OP_SUBTRACT, binary },
        { X86_INS_AND, OP_AND, binary },
        { X86_INS_OR, OP_OR, binary },
        { X86_INS_XOR, OP_XOR, binary },
        { X86_INS_INC, OP_ADD, count_by_one },
        { X86_INS_DEC, OP_SUBTRACT, count_by_one },
        { X86_INS_CMP, OP_COMPARE, only_flags },
        { X86_INS_TEST, OP_TEST, only_flags },
        { X86_INS_SHL, OP_SHIFT_LEFT, shift },
        { X86_INS_SHR, OP_SHIFT_RIGHT, shift },
        { X86_INS_SAR, OP_SHIFT_SIGNED, shift },
        { X86_INS_SHLD, OP_SHIFT_LEFT, shift_double },
        { X86_INS_SHRD, OP_SHIFT_RIGHT, shift_double },
        { X86_INS_SHLX, OP_SHIFT_LEFT, shift_quietly },
        { X86_INS_SHRX, OP_SHIFT_RIGHT, shift_quietly },
        { X86_INS_SARX, OP_SHIFT_SIGNED, shift_quietly },
        { X86_INS_RORX, OP_ROTATE_RIGHT, shift_quietly },
        { X86_INS_BT, OP_MOVE, test_bit },
        { X86_INS_BTS, OP_OR, test_bit },
        { X86_INS_BTR, OP_AND, test_bit },
        { X86_INS_BTC, OP_XOR, test_bit },
        { X86_INS_BSF, OP_TRAILING_ZEROS, find_bit },
        { X86_INS_BSR, OP_LEADING_ZEROS, find_bit },
        { X86_INS_TZCNT, OP_TRAILING_ZEROS, count_bits },
        { X86_INS_LZCNT, OP_LEADING_ZEROS, count_bits },
        { X86_INS_POPCNT, OP_COUNT_ONES, count_bits },
        { X86_INS_DIV, OP_DIVIDE, divide },
        { X86_INS_IDIV, OP_DIVIDE_SIGNED, divide },
    };
    unsigned id = d->source->id;

    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (id == forms[i].id)
            return forms[i].decode(d, forms[i].kind);
    switch (id) {
    case X86_INS_NEG:
        combine(d, OP_SUBTRACT, constant(0), x86_read(d, d->first, SCRATCH_A));
        return true;
    case X86_INS_ADC:
    case X86_INS_SBB:
        return with_carry(d, id == X86_INS_SBB);
    case X86_INS_ROL:
    case X86_INS_ROR:
        return rotate(d, id == X86_INS_ROL);
    case X86_INS_MUL:
    case X86_INS_IMUL:
        return multiply(d, id == X86_INS_IMUL);
    case X86_INS_ANDN:
        return and_not(d);
    case X86_INS_XCHG:
    case X86_INS_XADD:
        return exchange(d, id == X86_INS_XADD);
    case X86_INS_CMPXCHG:
        return compare_and_swap(d);
    default:
        return false;
    }
}
