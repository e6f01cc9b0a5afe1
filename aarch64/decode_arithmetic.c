/* aarch64's integer arithmetic, with immediates and with registers. */
#include "aarch64/decoding.h"

static uint64_t low_ones(unsigned count)
{
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static struct operand compute(struct arm_decoding *d, enum operation_kind kind, unsigned to,
                              struct operand a, struct operand b)
{
    return emit_value(d->out, kind, d->size, to, a, b);
}

static bool set_result(struct arm_decoding *d, enum operation_kind kind, struct operand a,
                       struct operand b)
{
    if (d->rd != ARM_ZERO)
        compute(d, kind, d->rd, a, b);
    return true;
}

static struct operand inverted(struct arm_decoding *d, struct operand value)
{
    return compute(d, OP_XOR, SCRATCH_B, value, constant(-1));
}

/* Rd = a KIND b. Where `may_be_sp`, 31 is the stack pointer unless the flags are set. */
static bool combine(struct arm_decoding *d, enum operation_kind kind, struct operand a,
                    struct operand b, bool sets_flags, bool may_be_sp)
{
    if (sets_flags)
        compute(d,
                kind == OP_ADD   ? OP_SUM_FLAGS
                : kind == OP_AND ? OP_TEST
                                 : OP_COMPARE,
                REGISTER_NONE, a, b);
    if (d->rd != ARM_ZERO || (may_be_sp && !sets_flags))
        compute(d, kind, d->rd, a, b);
    return true;
}

static bool add_or_subtract(struct arm_decoding *d, struct operand b, bool may_be_sp)
{
    return combine(d, arm_bit(d, 30) ? OP_SUBTRACT : OP_ADD,
                   may_be_sp ? slot(d->rn) : arm_source(d->rn), b, arm_bit(d, 29), may_be_sp);
}

static bool logical(struct arm_decoding *d, struct operand b, bool may_be_sp)
{
    static const enum operation_kind kinds[] = { OP_AND, OP_OR, OP_XOR, OP_AND };
    unsigned code = arm_field(d, 29, 2);

    return combine(d, kinds[code], arm_source(d->rn), b, code == 3, may_be_sp);
}

/* The immediate is a run of ones, rotated within an element that is then repeated. */
static bool logical_immediate(struct arm_decoding *d)
{
    unsigned ones = arm_field(d, 10, 6), sizes = arm_bit(d, 22) << 6 | (~ones & 63);

    if (sizes < 2)
        return false;
    unsigned width = 1U << (31 - __builtin_clz(sizes)), turn = arm_field(d, 16, 6) % width;
    uint64_t run = low_ones(ones % width + 1);
    uint64_t element = (run >> turn | run << (width - turn) % width) & low_ones(width);
    return logical(d, constant((int64_t)(element * (UINT64_MAX / low_ones(width)))), true);
}

static bool move_wide(struct arm_decoding *d)
{
    enum { INVERTS, KEEPS = 3 };
    unsigned code = arm_field(d, 29, 2), places = 16 * arm_field(d, 21, 2);
    uint64_t bits = (uint64_t)arm_field(d, 5, 16) << places;

    if (code != KEEPS)
        return set_result(d, OP_MOVE, constant((int64_t)(code == INVERTS ? ~bits : bits)),
                          constant(0));
    if (d->rd != ARM_ZERO)
        emit_insert(d->out, d->size, d->rd, constant((int64_t)bits), UINT64_C(0xffff) << places);
    return true;
}

/* sbfm, bfm and ubfm, which are also the shifts by a constant and the extensions. */
static bool move_bit_field(struct arm_decoding *d)
{
    enum { SIGNED, INSERTS };
    unsigned code = arm_field(d, 29, 2), width = 8 * d->size;
    unsigned turn = arm_field(d, 16, 6) % width, top = arm_field(d, 10, 6) % width;
    unsigned dropped = top >= turn ? turn : 0, places = top >= turn ? 0 : width - turn;
    /* Only the low bytes may be known, as after a comparison. */
    struct operand field = emit_value(d->out, OP_MOVE,
                                      top < 8    ? 1
                                      : top < 32 ? 4
                                                 : 8,
                                      SCRATCH_A, arm_source(d->rn), constant(0));

    compute(d, OP_SHIFT_LEFT, SCRATCH_A, field, constant(width - 1 - top));
    compute(d, code == SIGNED ? OP_SHIFT_SIGNED : OP_SHIFT_RIGHT, SCRATCH_A, field,
            constant(width - 1 - top + dropped));
    if (code != INSERTS)
        return set_result(d, OP_SHIFT_LEFT, field, constant(places));
    compute(d, OP_SHIFT_LEFT, SCRATCH_A, field, constant(places));
    if (d->rd != ARM_ZERO)
        emit_insert(d->out, d->size, d->rd, field, low_ones(top + 1 - dropped) << places);
    return true;
}

static bool extract(struct arm_decoding *d)
{
    unsigned width = 8 * d->size, places = arm_field(d, 10, 6) % width;
    struct operand low = compute(d, OP_SHIFT_RIGHT, SCRATCH_A, arm_source(d->rm), constant(places));

    return set_result(
        d, OP_OR, low,
        places ? compute(d, OP_SHIFT_LEFT, SCRATCH_B, arm_source(d->rn), constant(width - places))
               : constant(0));
}

static bool relative_address(struct arm_decoding *d)
{
    uint64_t offset = 4 * arm_signed_field(d, 5, 19) + arm_field(d, 29, 2);
    uint64_t address = arm_bit(d, 31) ? ((d->address >> 12) + offset) << 12 : d->address + offset;

    emit_move(d->out, 8, arm_destination(d->rd), constant((int64_t)address));
    return true;
}

bool arm_decode_immediate(struct arm_decoding *d)
{
    switch (arm_field(d, 23, 3)) {
    case 0:
    case 1:
        return relative_address(d);
    case 2:
        return add_or_subtract(d, constant(arm_field(d, 10, 12) << 12 * arm_bit(d, 22)), true);
    case 4:
        return logical_immediate(d);
    case 5:
        return move_wide(d);
    case 6:
        return move_bit_field(d);
    case 7:
        return extract(d);
    default: /* memory tags, minima and maxima */
        arm_forget(d, d->rd);
        return true;
    }
}

static const enum operation_kind shifts[] = { OP_SHIFT_LEFT, OP_SHIFT_RIGHT, OP_SHIFT_SIGNED,
                                              OP_ROTATE_RIGHT };

static struct operand shifted_register(struct arm_decoding *d)
{
    unsigned places = arm_field(d, 10, 6);

    return places ? compute(d, shifts[arm_field(d, 22, 2)], SCRATCH_B, arm_source(d->rm),
                            constant(places))
                  : arm_source(d->rm);
}

/* The low `size` bytes of a register, as 8. */
static struct operand widened(struct arm_decoding *d, unsigned number, unsigned size,
                              bool is_signed, unsigned to)
{
    return is_signed ? emit_value(d->out, OP_EXTEND, 8, to, arm_source(number), constant(size))
                     : emit_value(d->out, OP_MOVE, size, to, arm_source(number), constant(0));
}

struct operand arm_extended_register(struct arm_decoding *d, unsigned places)
{
    struct operand value = widened(d, d->rm, 1U << arm_field(d, 13, 2), arm_bit(d, 15), SCRATCH_B);

    return emit_value(d->out, OP_SHIFT_LEFT, 8, SCRATCH_B, value, constant(places));
}

static bool add_with_carry(struct arm_decoding *d)
{
    struct operand a = arm_source(d->rn);
    struct operand b = arm_bit(d, 30) ? inverted(d, arm_source(d->rm)) : arm_source(d->rm);
    struct operand carry =
        emit_select(d->out, IF_NOT_BELOW, 8, SCRATCH_C, constant(1), constant(0));

    if (arm_bit(d, 29))
        emit(d->out, OP_SUM_FLAGS, d->size, REGISTER_NONE, a, b)->c = carry;
    return set_result(d, OP_ADD, compute(d, OP_ADD, SCRATCH_A, a, b), carry);
}

static bool compare_if(struct arm_decoding *d)
{
    struct operation *operation =
        emit(d->out, arm_bit(d, 30) ? OP_COMPARE : OP_SUM_FLAGS, d->size, REGISTER_NONE,
             arm_source(d->rn), arm_bit(d, 11) ? constant(d->rm) : arm_source(d->rm));

    operation->condition = arm_condition(d, 12);
    operation->otherwise = arm_field(d, 0, 4);
    return true;
}

/* csel, csinc, csinv and csneg. */
static bool choose(struct arm_decoding *d)
{
    struct operand no = arm_bit(d, 30) ? inverted(d, arm_source(d->rm)) : arm_source(d->rm);

    no.offset += arm_bit(d, 10);
    emit_select(d->out, arm_condition(d, 12), d->size, arm_destination(d->rd), arm_source(d->rn),
                no);
    return true;
}

static bool one_source(struct arm_decoding *d)
{
    enum { REVERSE_BITS, REVERSE_HALVES, REVERSE_WORD, REVERSE_ALL, LEADING_ZEROS };
    unsigned code = arm_field(d, 10, 11);
    struct operand a = arm_source(d->rn);

    if (code == REVERSE_BITS || code == LEADING_ZEROS)
        return set_result(d, code == REVERSE_BITS ? OP_REVERSE_BITS : OP_LEADING_ZEROS, a,
                          constant(0));
    if (code == (d->size == 8 ? REVERSE_ALL : REVERSE_WORD))
        return set_result(d, OP_REVERSE_BYTES, a, constant(0));
    if (code == REVERSE_HALVES && d->size == 4)
        return set_result(d, OP_ROTATE_RIGHT,
                          compute(d, OP_REVERSE_BYTES, SCRATCH_A, a, constant(0)), constant(16));
    /* Signing and checking a pointer leave it as it is, for our ends. */
    if (!arm_matches(d, 0xffff8000, 0xdac10000))
        arm_forget(d, arm_destination(d->rd));
    return true;
}

static bool two_sources(struct arm_decoding *d)
{
    enum { DIVIDE = 2, DIVIDE_SIGNED, FIRST_SHIFT = 8, LAST_SHIFT = 11 };
    unsigned code = arm_field(d, 10, 6);
    struct operand a = arm_source(d->rn), b = arm_source(d->rm);

    if (code == DIVIDE)
        return set_result(d, OP_DIVIDE, a, b);
    if (code >= FIRST_SHIFT && code <= LAST_SHIFT)
        return set_result(d, shifts[code - FIRST_SHIFT], a, b);
    if (code == DIVIDE_SIGNED) {
        struct operand sign = compute(d, OP_SHIFT_SIGNED, SCRATCH_A, a, constant(63));
        emit(d->out, OP_DIVIDE_SIGNED, d->size, arm_destination(d->rd), a, b)->c = sign;
        return true;
    }
    arm_forget(d, d->rd);
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

static bool multiply(struct arm_decoding *d)
{
    enum { PLAIN, LONG, HIGH };
    unsigned code = arm_field(d, 21, 2);
    bool is_signed = !arm_bit(d, 23);
    struct operand a = arm_source(d->rn), b = arm_source(d->rm);

    if (code == HIGH)
        return set_result(d, is_signed ? OP_MULTIPLY_HIGH_SIGNED : OP_MULTIPLY_HIGH, a, b);
    if (code == LONG) {
        a = widened(d, d->rn, 4, is_signed, SCRATCH_A);
        b = widened(d, d->rm, 4, is_signed, SCRATCH_B);
    } else if (code != PLAIN) {
        return false;
    }
    return set_result(d, arm_bit(d, 15) ? OP_SUBTRACT : OP_ADD, arm_source(arm_field(d, 10, 5)),
                      compute(d, OP_MULTIPLY, SCRATCH_C, a, b));
}

bool arm_decode_registers(struct arm_decoding *d)
{
    if (arm_matches(d, 0x1f000000, 0x0a000000)) {
        struct operand b = shifted_register(d);
        return logical(d, arm_bit(d, 21) ? inverted(d, b) : b, false);
    }
    if (arm_matches(d, 0x1f200000, 0x0b000000))
        return add_or_subtract(d, shifted_register(d), false);
    if (arm_matches(d, 0x1fe00000, 0x0b200000))
        return add_or_subtract(d, arm_extended_register(d, arm_field(d, 10, 3)), true);
    if (arm_matches(d, 0x1fe0fc00, 0x1a000000))
        return add_with_carry(d);
    if (arm_matches(d, 0x3fe00410, 0x3a400000))
        return compare_if(d);
    if (arm_matches(d, 0x3fe00800, 0x1a800000))
        return choose(d);
    if (arm_matches(d, 0x1fe00000, 0x1ac00000))
        return arm_bit(d, 30) ? one_source(d) : two_sources(d);
    return arm_matches(d, 0x7f000000, 0x1b000000) && multiply(d);
}
