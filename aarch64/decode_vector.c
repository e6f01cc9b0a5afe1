/* The SIMD instructions with which compilers move, pair and compare integers and pointers. */
#include "aarch64/decoding.h"

static struct operand lane_of(unsigned vector, unsigned lane)
{
    return slot(vector_lane(vector, lane));
}

/* `high` must not be Rd's low lane, unless it is the same as `low`. */
static void set_lanes(struct arm_decoding *d, struct operand low, struct operand high)
{
    emit_move(d->out, 8, vector_lane(d->rd, 0), low);
    emit_move(d->out, 8, vector_lane(d->rd, 1), high);
}

/* The same, but an instruction on half a register clears the other half. */
static void set_vector(struct arm_decoding *d, struct operand low, struct operand high)
{
    set_lanes(d, low, arm_bit(d, 30) ? high : constant(0));
}

/* dup, ins, smov and umov, and the dup that gives a scalar. */
static bool copy_element(struct arm_decoding *d)
{
    enum { DUPLICATE, DUPLICATE_GENERAL, INSERT_GENERAL = 3, TO_SIGNED = 5, TO_UNSIGNED = 7 };
    unsigned size = d->rm & -d->rm, offset = (d->rm - size) / 2, code = arm_field(d, 11, 4);
    bool between_elements = arm_bit(d, 29);

    if (!size || size > 8)
        return false;
    struct operand value = between_elements
                               ? emit_element(d->out, SCRATCH_A, d->rn, code & -size, size)
                           : code == DUPLICATE_GENERAL || code == INSERT_GENERAL
                               ? arm_source(d->rn)
                               : emit_element(d->out, SCRATCH_A, d->rn, offset, size);
    if (between_elements || code == INSERT_GENERAL) {
        emit_set_element(d->out, d->rd, offset, size, value);
    } else if (arm_bit(d, 28)) {
        set_lanes(d, value, constant(0));
    } else if (code == TO_SIGNED || code == TO_UNSIGNED) {
        emit(d->out, code == TO_SIGNED ? OP_EXTEND : OP_MOVE, arm_bit(d, 30) ? 8 : 4,
             arm_destination(d->rd), value, constant(size));
    } else {
        value = emit_repeated(d->out, size, SCRATCH_A, value);
        set_vector(d, value, value);
    }
    return true;
}

/* movi and mvni. False for the other instructions of their class. */
static bool move_immediate(struct arm_decoding *d)
{
    enum { HALVES = 8, WITH_ONES = 12, BYTES = 14, FLOAT };
    uint64_t byte = arm_field(d, 16, 3) << 5 | d->rn, bits = 0;
    unsigned mode = arm_field(d, 12, 4);
    bool inverts = arm_bit(d, 29);

    if (mode == FLOAT || (mode < WITH_ONES && mode & 1))
        return false;
    if (mode < HALVES)
        bits = (byte << 4 * mode) * 0x100000001;
    else if (mode < WITH_ONES)
        bits = (byte << 4 * (mode - HALVES)) * 0x1000100010001;
    else if (mode < BYTES)
        bits = (((byte + 1) << (mode & 1 ? 16 : 8)) - 1) * 0x100000001;
    else
        for (unsigned i = 0; i < 8; i++)
            bits |= (inverts ? (byte >> i & 1) * 0xff : byte) << 8 * i;
    struct operand lane = constant((int64_t)(inverts && mode != BYTES ? ~bits : bits));
    set_vector(d, lane, lane);
    return true;
}

/* Rd = Rn KIND Rm, in elements of that size. */
static void lane_by_lane(struct arm_decoding *d, enum operation_kind kind, unsigned element)
{
    emit(d->out, kind, 8, SCRATCH_A, lane_of(d->rn, 0), lane_of(d->rm, 0))->element = element;
    emit(d->out, kind, 8, SCRATCH_B, lane_of(d->rn, 1), lane_of(d->rm, 1))->element = element;
    set_vector(d, slot(SCRATCH_A), slot(SCRATCH_B));
}

/* ext: 16 bytes from somewhere in Rn and Rm, laid end to end. */
static void extract(struct arm_decoding *d)
{
    unsigned start = arm_bit(d, 14), places = 8 * arm_field(d, 11, 3);
    struct operand lanes[] = { lane_of(d->rn, 0), lane_of(d->rn, 1), lane_of(d->rm, 0),
                               lane_of(d->rm, 1) };

    for (unsigned i = 0; i < 2; i++) {
        unsigned to = i ? SCRATCH_B : SCRATCH_A;
        emit(d->out, OP_SHIFT_RIGHT, 8, to, lanes[start + i], constant(places));
        if (places)
            emit(d->out, OP_OR, 8, to, slot(to),
                 emit_value(d->out, OP_SHIFT_LEFT, 8, SCRATCH_C, lanes[start + i + 1],
                            constant(64 - places)));
    }
    set_lanes(d, slot(SCRATCH_A), slot(SCRATCH_B));
}

/* Rd = that lane of Rn, and that lane of Rm. */
static void pair(struct arm_decoding *d, unsigned lane)
{
    emit_move(d->out, 8, SCRATCH_A, lane_of(d->rm, lane));
    set_lanes(d, lane_of(d->rn, lane), slot(SCRATCH_A));
}

/* fmov, of 4 or 8 bytes. */
static bool move_scalar(struct arm_decoding *d)
{
    unsigned size = arm_bit(d, 22) ? 8 : 4;
    bool from_general = arm_matches(d, 0x7fbffc00, 0x1e270000);

    if (from_general || arm_matches(d, 0xffbffc00, 0x1e204000))
        set_lanes(d,
                  emit_value(d->out, OP_MOVE, size, SCRATCH_A,
                             from_general ? arm_source(d->rn) : lane_of(d->rn, 0), constant(0)),
                  constant(0));
    else if (arm_matches(d, 0x7fbffc00, 0x1e260000))
        emit_move(d->out, size, arm_destination(d->rd), lane_of(d->rn, 0));
    else if (arm_matches(d, 0xfffffc00, 0x9eae0000))
        emit_move(d->out, 8, arm_destination(d->rd), lane_of(d->rn, 1));
    else if (arm_matches(d, 0xfffffc00, 0x9eaf0000))
        emit_move(d->out, 8, vector_lane(d->rd, 1), arm_source(d->rn));
    else
        return false;
    return true;
}

static bool combine_vectors(struct arm_decoding *d)
{
    if (arm_matches(d, 0xbfe0fc00, 0x0ea01c00)) /* orr, which is also mov */
        lane_by_lane(d, OP_OR, 0);
    else if (arm_matches(d, 0xbfe0fc00, 0x0e201c00))
        lane_by_lane(d, OP_AND, 0);
    else if (arm_matches(d, 0xbfe0fc00, 0x2e201c00) && d->rn == d->rm)
        set_lanes(d, constant(0), constant(0));
    else if (arm_matches(d, 0xbfe0fc00, 0x2e201c00))
        lane_by_lane(d, OP_XOR, 0);
    else if (arm_matches(d, 0x9f20fc00, 0x0e208400))
        lane_by_lane(d, arm_bit(d, 29) ? OP_SUBTRACT : OP_ADD, 1U << arm_field(d, 22, 2));
    else if (arm_matches(d, 0xbf20fc00, 0x2e208c00))
        lane_by_lane(d, OP_EQUAL, 1U << arm_field(d, 22, 2));
    else if (arm_matches(d, 0xffe08400, 0x6e000000))
        extract(d);
    else if (arm_matches(d, 0xffe08c00, 0x4ec00800)) /* zip, uzp and trn of whole lanes */
        pair(d, arm_bit(d, 14));
    else
        return false;
    return true;
}

static void decode_other(struct arm_decoding *d)
{
    bool converts =
        arm_matches(d, 0x7f20fc00, 0x1e200000) || arm_matches(d, 0x7f200000, 0x1e000000);
    unsigned code = arm_field(d, 16, 3);
    bool from_general = code == 2 || code == 3 || code == 7;
    bool compares =
        arm_matches(d, 0xff203c00, 0x1e202000) || arm_matches(d, 0xff200c00, 0x1e200400);

    if (converts && !from_general)
        arm_forget(d, arm_destination(d->rd));
    else if (!compares)
        arm_forget_vector(d, d->rd);
    if (compares || arm_matches(d, 0xfffffc00, 0x1e7e0000)) { /* or fjcvtzs */
        d->out->unmodelled = true;
        emit_bare(d->out, OP_FORGET_FLAGS);
    }
}

bool arm_decode_vector(struct arm_decoding *d)
{
    if (arm_matches(d, 0x9fe08400, 0x0e000400) || arm_matches(d, 0xffe0fc00, 0x5e000400))
        return copy_element(d);
    if (!(arm_matches(d, 0x9ff80c00, 0x0f000400) && move_immediate(d)) && !move_scalar(d) &&
        !combine_vectors(d))
        decode_other(d);
    return true;
}
