#include "unwind/cpu/arithmetic.h"

#include "base/attributes.h"

static const struct value unknown = { 0, false };

static struct value known(uint64_t bits)
{
    return (struct value){ bits, true };
}

struct value condition_holds(struct flags flags, enum condition condition)
{
    bool negative = flags.set & FLAG_NEGATIVE, zero = flags.set & FLAG_ZERO;
    bool carry = flags.set & FLAG_CARRY, overflow = flags.set & FLAG_OVERFLOW;
    const struct {
        uint8_t needs;
        bool holds;
    } pairs[] = {
        [IF_ALWAYS / 2] = { 0, true },
        [IF_EQUAL / 2] = { FLAG_ZERO, zero },
        [IF_BELOW / 2] = { FLAG_CARRY, !carry },
        [IF_ABOVE / 2] = { FLAG_CARRY | FLAG_ZERO, carry && !zero },
        [IF_LESS / 2] = { FLAG_NEGATIVE | FLAG_OVERFLOW, negative != overflow },
        [IF_GREATER / 2] = { FLAG_NEGATIVE | FLAG_OVERFLOW | FLAG_ZERO,
                             negative == overflow && !zero },
        [IF_NEGATIVE / 2] = { FLAG_NEGATIVE, negative },
        [IF_OVERFLOW / 2] = { FLAG_OVERFLOW, overflow },
    };
    size_t pair = condition / 2;

    if (pair >= COUNT_OF(pairs) || (pairs[pair].needs & ~flags.known))
        return unknown;
    return known(pairs[pair].holds != (condition & 1));
}

static struct value divide(struct operand_values values, unsigned size)
{
    if (!values.c.known || values.c.bits >= values.b.bits)
        return unknown;
    return known(((__uint128_t)values.c.bits << 8 * size | values.a.bits) / values.b.bits);
}

static struct value divide_signed(struct operand_values values, unsigned size)
{
    int64_t a = with_sign(values.a.bits, size), b = with_sign(values.b.bits, size);

    if (!values.c.known || with_sign(values.c.bits, size) != -(a < 0) || !b)
        return unknown;
    return known(b == -1 ? -(uint64_t)a : (uint64_t)(a / b));
}

static uint64_t reverse_bits(uint64_t bits, unsigned width)
{
    uint64_t reversed = 0;

    for (unsigned i = 0; i < width; i++)
        reversed = reversed << 1 | (bits >> i & 1);
    return reversed;
}

/* For operands a and b that are known. */
static struct value calculate(enum operation_kind kind, unsigned size, struct operand_values values)
{
    uint64_t a = values.a.bits, b = values.b.bits;
    unsigned width = 8 * size, places = b & (size == 8 ? 63 : 31);

    switch (kind) {
    case OP_MOVE:
        return known(a);
    case OP_EXTEND:
        return known(with_sign(a, b));
    case OP_ADD:
        return known(a + b);
    case OP_SUBTRACT:
        return known(a - b);
    case OP_MULTIPLY:
        return known(a * b);
    case OP_MULTIPLY_HIGH:
        return known((__uint128_t)a * b >> width);
    case OP_MULTIPLY_HIGH_SIGNED:
        return known((__uint128_t)with_sign(a, size) * (__uint128_t)with_sign(b, size) >> width);
    case OP_DIVIDE:
        return divide(values, size);
    case OP_DIVIDE_SIGNED:
        return divide_signed(values, size);
    case OP_AND:
        return known(a & b);
    case OP_OR:
        return known(a | b);
    case OP_XOR:
        return known(a ^ b);
    case OP_SHIFT_LEFT:
        return known(a << places);
    case OP_SHIFT_RIGHT:
        return known(a >> places);
    case OP_SHIFT_SIGNED:
        return known(with_sign(a, size) >> places);
    case OP_ROTATE_RIGHT:
        return known(a >> places % width | a << (width - places % width) % width);
    case OP_REVERSE_BYTES:
        return known(__builtin_bswap64(a) >> (64 - width));
    case OP_REVERSE_BITS:
        return known(reverse_bits(a, width));
    case OP_LEADING_ZEROS:
        return known(a ? __builtin_clzll(a) - (64 - width) : width);
    case OP_TRAILING_ZEROS:
        return known(a ? (unsigned)__builtin_ctzll(a) : width);
    case OP_COUNT_ONES:
        return known(__builtin_popcountll(a));
    case OP_EQUAL:
        return known(-(uint64_t)(a == b));
    case OP_GREATER:
        return known(-(uint64_t)(with_sign(a, size) > with_sign(b, size)));
    case OP_MINIMUM:
        return known(a < b ? a : b);
    default:
        return unknown;
    }
}

static uint64_t element_of(uint64_t row, unsigned size, unsigned index)
{
    return low_bytes(row >> 8 * size * index, size);
}

static struct value calculate_row(enum operation_kind kind, unsigned size, uint64_t a, uint64_t b)
{
    uint64_t row = 0;

    for (unsigned i = 0; i < 8 / size; i++) {
        struct operand_values values = { known(element_of(a, size, i)),
                                         known(element_of(b, size, i)), unknown };
        if (kind == OP_SIGN_BITS)
            row |= values.a.bits >> (8 * size - 1) << i;
        else if (kind == OP_INTERLEAVE)
            row |= element_of(i % 2 ? b : a, size, i / 2) << 8 * size * i;
        else if (kind == OP_SHUFFLE)
            row |= element_of(a, size, b >> 2 * i & 3) << 8 * size * i;
        else
            row |= low_bytes(calculate(kind, size, values).bits, size) << 8 * size * i;
    }
    return known(row);
}

struct value operation_result(const struct operation *operation, struct operand_values values,
                              struct flags flags)
{
    unsigned kind = operation->kind, size = operation->size;
    struct value result = unknown;

    if (kind == OP_SELECT) {
        struct value holds = condition_holds(flags, operation->condition);
        if (holds.known)
            result = holds.bits ? values.a : values.b;
    } else if (values.a.known && values.b.known) {
        result = operation->element
                     ? calculate_row(kind, operation->element, values.a.bits, values.b.bits)
                     : calculate(kind, size, values);
    } else if (values.b.known && ((kind == OP_AND && !values.b.bits) ||
                                  (kind == OP_OR && with_sign(values.b.bits, size) == -1))) {
        result = values.b; /* how -Os writes 0 and -1 */
    }
    result.bits = low_bytes(result.bits, size);
    return result;
}

static uint8_t zero_and_sign(uint64_t result, unsigned size)
{
    return (low_bytes(result, size) ? 0 : FLAG_ZERO) |
           (with_sign(result, size) < 0 ? FLAG_NEGATIVE : 0);
}

static struct flags flags_of_sum(uint64_t a, uint64_t b, bool carry, unsigned size)
{
    __uint128_t wide = (__uint128_t)a + low_bytes(b, size) + carry;
    uint64_t sum = (uint64_t)wide;

    return (struct flags){ zero_and_sign(sum, size) | (wide >> 8 * size ? FLAG_CARRY : 0) |
                               (with_sign((a ^ sum) & (b ^ sum), size) < 0 ? FLAG_OVERFLOW : 0),
                           ALL_FLAGS };
}

static struct flags new_flags(const struct operation *operation, struct operand_values values,
                              struct flags before)
{
    static const struct flags none = { 0, 0 };
    uint64_t a = values.a.bits, b = values.b.bits;
    unsigned size = operation->size;
    struct value holds = condition_holds(before, operation->condition);

    if (!holds.bits)
        return holds.known ? (struct flags){ operation->otherwise, ALL_FLAGS } : none;
    if (!values.a.known || !values.b.known || !values.c.known)
        return none;
    switch (operation->kind) {
    case OP_COMPARE:
        return flags_of_sum(a, ~b, true, size);
    case OP_SUM_FLAGS:
        return flags_of_sum(a, b, values.c.bits, size);
    case OP_TEST:
        return (struct flags){ zero_and_sign(a & b, size), ALL_FLAGS };
    case OP_TEST_BIT:
        return (struct flags){ a >> b % (UINT64_C(8) * size) & 1 ? 0 : FLAG_CARRY, FLAG_CARRY };
    case OP_PRODUCT_FLAGS:
        return (struct flags){ a == b ? FLAG_CARRY : FLAG_OVERFLOW, FLAG_CARRY | FLAG_OVERFLOW };
    case OP_RESULT_FLAGS:
        return (struct flags){ zero_and_sign(a, size), FLAG_ZERO | FLAG_NEGATIVE };
    case OP_ZERO_FLAG:
        return (struct flags){ a ? 0 : FLAG_ZERO, FLAG_ZERO };
    default:
        return none;
    }
}

struct flags operation_flags(const struct operation *operation, struct operand_values values,
                             struct flags before)
{
    struct flags after = new_flags(operation, values, before);
    uint8_t kept = operation->keeps;

    after.set ^= operation->inverts_carry ? FLAG_CARRY : 0;
    return (struct flags){ (after.set & ~kept) | (before.set & kept),
                           (after.known & ~kept) | (before.known & kept) };
}
