/* aarch64's loads, stores and atomics. */
#include "aarch64/decoding.h"

/* How one register is loaded or stored. */
struct transfer {
    enum operation_kind kind;
    unsigned size;
    unsigned signed_size; /* what a load extends its sign to, or 0 */
    bool is_vector;
};

/* Bits 30 and 31 give the size of most accesses. */
static unsigned access_size(const struct arm_decoding *d)
{
    return 1U << arm_field(d, 30, 2);
}

/* Leaves the address in SCRATCH_ADDRESS, since a load may overwrite its own base. */
static void set_address(struct arm_decoding *d, struct operand offset)
{
    emit(d->out, OP_ADD, 8, SCRATCH_ADDRESS, slot(d->rn), offset);
}

/* Moves a register to or from its `position` in a row of them at SCRATCH_ADDRESS. */
static void transfer_register(struct arm_decoding *d, struct transfer how, unsigned number,
                              unsigned position)
{
    bool stores = how.kind >= OP_STORE;
    unsigned size = how.size > 8 ? 8 : how.size;
    struct operand address = slot_plus(SCRATCH_ADDRESS, (int64_t)position * how.size);

    for (unsigned lane = 0; lane * 8 < how.size; lane++, address.offset += 8) {
        unsigned place = how.is_vector ? vector_lane(number, lane) : arm_destination(number);
        if (stores)
            emit(d->out, how.kind, size, REGISTER_NONE, address, slot(place));
        else
            emit(d->out, how.kind, size, place, address, constant(0));
    }
    if (!stores && how.is_vector && how.size <= 8)
        emit_move(d->out, 8, vector_lane(number, 1), constant(0));
    if (how.signed_size)
        emit(d->out, OP_EXTEND, how.signed_size, arm_destination(number), arm_source(number),
             constant(size));
}

/* The two bits that say how an offset is used, in single transfers and in pairs. */
enum indexing { POST_INDEX = 1, PRE_INDEX = 3 };

static void set_indexed_address(struct arm_decoding *d, unsigned indexing, int64_t offset)
{
    set_address(d, constant(indexing == POST_INDEX ? 0 : offset));
}

static void write_back(struct arm_decoding *d, unsigned indexing, int64_t offset)
{
    if (indexing == POST_INDEX || indexing == PRE_INDEX)
        emit(d->out, OP_ADD, 8, d->rn, slot(d->rn), constant(offset));
}

/* Reads the size and the direction of a single transfer. False for a prefetch. */
static bool read_transfer(const struct arm_decoding *d, bool is_vector, struct transfer *ret)
{
    unsigned code = arm_field(d, 22, 2);

    *ret = (struct transfer){ code ? OP_LOAD : OP_STORE, access_size(d), 0, is_vector };
    if (is_vector && code >= 2)
        *ret = (struct transfer){ code & 1 ? OP_LOAD : OP_STORE, 16, 0, true };
    else if (code >= 2)
        ret->signed_size = code == 2 ? 8 : 4;
    return !ret->signed_size || ret->size < 8;
}

static bool single(struct arm_decoding *d)
{
    struct transfer how;
    unsigned indexing = 0;

    if (!read_transfer(d, arm_bit(d, 26), &how))
        return true;
    if (arm_bit(d, 24)) {
        set_address(d, constant((int64_t)arm_field(d, 10, 12) * how.size));
    } else if (arm_bit(d, 21)) {
        set_address(d, arm_extended_register(d, arm_bit(d, 12) ? __builtin_ctz(how.size) : 0));
    } else {
        indexing = arm_field(d, 10, 2);
        set_indexed_address(d, indexing, arm_signed_field(d, 12, 9));
    }
    transfer_register(d, how, d->rd, 0);
    write_back(d, indexing, arm_signed_field(d, 12, 9));
    return true;
}

/* ldapur and stlur. */
static bool ordered_with_offset(struct arm_decoding *d)
{
    struct transfer how;

    if (!read_transfer(d, false, &how))
        return false;
    set_address(d, constant(arm_signed_field(d, 12, 9)));
    transfer_register(d, how, d->rd, 0);
    return true;
}

/* The transfer of a pair or of a literal, whose size is given in another way. */
static struct transfer wide_transfer(const struct arm_decoding *d, bool loads, bool is_signed)
{
    bool is_vector = arm_bit(d, 26);
    unsigned code = arm_field(d, 30, 2);

    is_signed &= !is_vector;
    return (struct transfer){ loads ? OP_LOAD : OP_STORE,
                              is_vector            ? 4U << code
                              : code && !is_signed ? 8
                                                   : 4,
                              is_signed ? 8 : 0, is_vector };
}

static bool literal(struct arm_decoding *d)
{
    if (arm_field(d, 30, 2) == 3) /* a prefetch */
        return !arm_bit(d, 26);
    emit_move(d->out, 8, SCRATCH_ADDRESS, arm_relative(d, 5, 19));
    transfer_register(d, wide_transfer(d, true, arm_bit(d, 31)), d->rd, 0);
    return true;
}

static bool pair(struct arm_decoding *d)
{
    struct transfer how = wide_transfer(d, arm_bit(d, 22), arm_bit(d, 30));
    unsigned indexing = arm_field(d, 23, 2);
    int64_t offset = arm_signed_field(d, 15, 7) * how.size;

    if (arm_field(d, 30, 2) == 3 || (how.signed_size && how.kind == OP_STORE))
        return false;
    set_indexed_address(d, indexing, offset);
    transfer_register(d, how, d->rd, 0);
    transfer_register(d, how, arm_field(d, 10, 5), 1);
    write_back(d, indexing, offset);
    return true;
}

/* casp. */
static bool swap_pair(struct arm_decoding *d)
{
    emit(d->out, OP_ATOMIC_STORE, arm_bit(d, 30) ? 16 : 8, REGISTER_NONE, slot(d->rn),
         emit_unknown(d->out, SCRATCH_A));
    arm_forget(d, arm_destination(d->rm));
    arm_forget(d, arm_destination(d->rm | 1));
    return true;
}

/* ldxr, stxr and their pairs; ldar and stlr; cas. */
static bool exclusive_or_ordered(struct arm_decoding *d)
{
    bool ordered = arm_bit(d, 23), loads = arm_bit(d, 22), two = arm_bit(d, 21);
    struct transfer how = { .size = access_size(d) };

    if (ordered && two) {
        emit(d->out, OP_COMPARE_AND_SWAP, how.size, arm_destination(d->rm), slot(d->rn),
             arm_source(d->rd))
            ->c = arm_source(d->rm);
        return true;
    }
    if (two && !arm_bit(d, 31))
        return swap_pair(d);
    if (ordered)
        how.kind = loads ? OP_LOAD : OP_STORE;
    else
        how.kind = loads ? OP_LOAD_EXCLUSIVE : OP_ATOMIC_STORE;
    set_address(d, constant(0));
    transfer_register(d, how, d->rd, 0);
    if (two)
        transfer_register(d, how, arm_field(d, 10, 5), 1);
    if (how.kind == OP_ATOMIC_STORE) /* it succeeds: nothing else runs */
        emit_move(d->out, 4, arm_destination(d->rm), constant(0));
    return true;
}

/* ldadd, ldclr, ldeor, ldset, the minima and maxima, swp, and the plain load ldapr. */
static bool read_and_modify(struct arm_decoding *d)
{
    enum { ADD, CLEAR, XOR, SET, SWAP = 8, LOAD = 12 };
    static const enum operation_kind kinds[] = { OP_ADD, OP_AND, OP_XOR, OP_OR };
    unsigned code = arm_field(d, 12, 4), size = access_size(d);
    struct operand old = emit_value(d->out, OP_LOAD, size, SCRATCH_A, slot(d->rn), constant(0));
    struct operand value = arm_source(d->rm);

    if (code == CLEAR)
        value = emit_value(d->out, OP_XOR, size, SCRATCH_B, value, constant(-1));
    if (code <= SET) {
        value = emit_value(d->out, kinds[code], size, SCRATCH_B, old, value);
    } else if (code != SWAP && code != LOAD) {
        arm_forget(d, SCRATCH_B);
        value = slot(SCRATCH_B);
    }
    if (code != LOAD)
        emit(d->out, OP_ATOMIC_STORE, size, REGISTER_NONE, slot(d->rn), value);
    emit_move(d->out, size, arm_destination(d->rd), old);
    return true;
}

/* ld1 to ld4 and st1 to st4, of whole registers. Gives the number of bytes, or 0. */
static unsigned whole_structures(struct arm_decoding *d, struct transfer how)
{
    /* By the opcode: how many registers, negative if their elements are interleaved. */
    static const int counts[16] = { -4, 0, 4, 0, -3, 0, 3, 1, -2, 0, 2 };
    int signed_count = counts[arm_field(d, 12, 4)];
    unsigned count = signed_count < 0 ? -signed_count : signed_count;

    for (unsigned i = 0; i < count; i++) {
        unsigned vector = (d->rd + i) % VECTOR_COUNT;
        if (signed_count > 0)
            transfer_register(d, how, vector, i);
        else if (how.kind == OP_LOAD)
            arm_forget_vector(d, vector);
    }
    if (signed_count < 0 && how.kind == OP_STORE) {
        arm_forget(d, SCRATCH_A);
        emit(d->out, OP_STORE, count * how.size, REGISTER_NONE, slot(SCRATCH_ADDRESS),
             slot(SCRATCH_A));
    }
    return count * how.size;
}

/* The same for one element of each register, and ld1r to ld4r, which repeat it. */
static unsigned single_structures(struct arm_decoding *d, struct transfer how)
{
    unsigned scale = arm_field(d, 14, 2), count = 2 * arm_field(d, 13, 1) + arm_field(d, 21, 1) + 1;
    bool repeats = scale == 3;
    unsigned size =
        repeats ? 1U << arm_field(d, 10, 2) : 1U << (scale + (scale == 2 && arm_bit(d, 10)));
    unsigned offset = (8 * arm_field(d, 30, 1) + arm_field(d, 10, 3)) & -size;

    for (unsigned i = 0; i < count; i++) {
        unsigned vector = (d->rd + i) % VECTOR_COUNT;
        struct operand address = slot_plus(SCRATCH_ADDRESS, (int64_t)i * size);
        if (how.kind == OP_STORE) {
            emit(d->out, OP_STORE, size, REGISTER_NONE, address,
                 emit_element(d->out, SCRATCH_A, vector, offset, size));
        } else if (count > 1) {
            arm_forget_vector(d, vector);
        } else if (repeats) {
            emit(d->out, OP_LOAD, size, SCRATCH_A, address, constant(0));
            struct operand lane =
                emit_repeated(d->out, size, vector_lane(vector, 0), slot(SCRATCH_A));
            emit_move(d->out, 8, vector_lane(vector, 1), how.size > 8 ? lane : constant(0));
        } else {
            emit_set_element(d->out, vector, offset, size,
                             emit_value(d->out, OP_LOAD, size, SCRATCH_A, address, constant(0)));
        }
    }
    return count * size;
}

static bool structures(struct arm_decoding *d)
{
    struct transfer how = { arm_bit(d, 22) ? OP_LOAD : OP_STORE, arm_bit(d, 30) ? 16 : 8, 0, true };

    set_address(d, constant(0));
    unsigned length = arm_bit(d, 24) ? single_structures(d, how) : whole_structures(d, how);
    if (arm_bit(d, 23))
        emit(d->out, OP_ADD, 8, d->rn, slot(d->rn),
             d->rm == ARM_ZERO ? constant(length) : slot(d->rm));
    return length;
}

bool arm_decode_memory(struct arm_decoding *d)
{
    if (arm_matches(d, 0x3f000000, 0x08000000))
        return exclusive_or_ordered(d);
    if (arm_matches(d, 0xbe000000, 0x0c000000))
        return structures(d);
    if (arm_matches(d, 0x3b000000, 0x18000000))
        return literal(d);
    if (arm_matches(d, 0x3f200c00, 0x19000000))
        return ordered_with_offset(d);
    if (arm_matches(d, 0x3a000000, 0x28000000))
        return pair(d);
    if (arm_matches(d, 0x3f200c00, 0x38200000))
        return read_and_modify(d);
    /* What is left has tags or signed addresses, or copies in one instruction. */
    return arm_matches(d, 0x3a000000, 0x38000000) && !arm_matches(d, 0x01200400, 0x00200400) &&
           single(d);
}
