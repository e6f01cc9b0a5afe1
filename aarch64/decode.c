/* Sorts aarch64's instructions into groups, and decodes branches and system instructions. */
#include "aarch64/decoding.h"

enum condition arm_condition(const struct arm_decoding *d, unsigned lowest)
{
    static const enum condition pairs[] = { IF_EQUAL, IF_NOT_BELOW, IF_NEGATIVE, IF_OVERFLOW,
                                            IF_ABOVE, IF_NOT_LESS,  IF_GREATER };
    unsigned code = arm_field(d, lowest, 4);

    return code >= 14 ? IF_ALWAYS : pairs[code / 2] ^ (code & 1);
}

void arm_forget(struct arm_decoding *d, unsigned number)
{
    d->out->unmodelled = true;
    emit_unknown(d->out, number);
}

void arm_forget_vector(struct arm_decoding *d, unsigned vector)
{
    arm_forget(d, vector_lane(vector, 0));
    arm_forget(d, vector_lane(vector, 1));
}

static void decode_system(struct arm_decoding *d)
{
    /* What dc zva clears. It is the CPU's choice, and Linux's libraries use it only at this size.
     */
    enum { CLEARED_BYTES = 64 };

    if (arm_matches(d, 0xffffffe0, 0xd53bd040)) { /* mrs of tpidr_el0 */
        emit_move(d->out, 8, arm_destination(d->rd), slot(THREAD_POINTER));
    } else if (arm_matches(d, 0xffffffe0, 0xd51bd040)) { /* msr of it */
        emit_move(d->out, 8, THREAD_POINTER, arm_source(d->rd));
    } else if (arm_matches(d, 0xffffffe0, 0xd50b7420)) { /* dc zva */
        emit(d->out, OP_AND, 8, SCRATCH_ADDRESS, arm_source(d->rd), constant(-CLEARED_BYTES));
        emit(d->out, OP_FILL, 8, REGISTER_NONE, slot(SCRATCH_ADDRESS), constant(0))->c =
            constant(CLEARED_BYTES / 8);
    } else if (!arm_matches(d, 0xffffe01f, 0xd503201f)) {
        /* Not a barrier or a hint. Hints that sign a pointer leave it as it is, for our ends. */
        arm_forget(d, arm_bit(d, 21) ? arm_destination(d->rd) : REGISTER_NONE);
        emit_bare(d->out, OP_FORGET_FLAGS);
    }
}

static bool decode_flow(struct arm_decoding *d)
{
    enum operation_kind test = arm_bit(d, 24) ? OP_JUMP_NONZERO : OP_JUMP_ZERO;
    struct instruction *out = d->out;

    if (arm_matches(d, 0x7c000000, 0x14000000)) { /* b, bl */
        emit(out, arm_bit(d, 31) ? OP_CALL : OP_JUMP, 8, REGISTER_NONE, arm_relative(d, 0, 26),
             constant(0));
    } else if (arm_matches(d, 0xff000000, 0x54000000)) {
        emit_jump(out, arm_condition(d, 0), arm_relative(d, 5, 19));
    } else if (arm_matches(d, 0x7e000000, 0x34000000)) { /* cbz, cbnz */
        emit(out, test, d->size, REGISTER_NONE, arm_relative(d, 5, 19), arm_source(d->rd));
    } else if (arm_matches(d, 0x7e000000, 0x36000000)) { /* tbz, tbnz */
        uint64_t bit = UINT64_C(1) << (32 * arm_bit(d, 31) + arm_field(d, 19, 5));
        emit(out, OP_AND, d->size, SCRATCH_A, arm_source(d->rd), constant((int64_t)bit));
        emit(out, test, d->size, REGISTER_NONE, arm_relative(d, 5, 14), slot(SCRATCH_A));
    } else if (arm_matches(d, 0xfedff000, 0xd61f0000)) { /* br, blr, and their signed forms */
        emit(out, arm_bit(d, 21) ? OP_CALL : OP_JUMP, 8, REGISTER_NONE, arm_source(d->rn),
             constant(0));
    } else if (arm_matches(d, 0xfffff000, 0xd65f0000)) { /* ret, retaa, retab */
        emit(out, OP_RETURN, 8, REGISTER_NONE, arm_source(arm_bit(d, 11) ? ARM_LR : d->rn),
             constant(0));
    } else if (arm_matches(d, 0xff000000, 0xd4000000)) {
        emit_bare(out, arm_matches(d, 0xffe0001f, 0xd4000001) ? OP_SYSTEM_CALL : OP_TRAP);
    } else if (arm_matches(d, 0xffc00000, 0xd5000000)) {
        decode_system(d);
    } else {
        return false;
    }
    return true;
}

/* SVE is not modelled. */
static bool decode_scalable(struct arm_decoding *d)
{
    /* The longest vector of a CPU that exists. */
    enum { STORED_BYTES = 64 };
    bool counts = arm_matches(d, 0xff20c000, 0x0420c000) ||
                  arm_matches(d, 0xff38c000, 0x25208000) ||
                  arm_matches(d, 0xff38f800, 0x25288800) || arm_matches(d, 0xff2ee000, 0x0520a000);

    d->out->unmodelled = true;
    if (arm_matches(d, 0xfe000000, 0xe4000000)) {
        /* Only a store with no offset has a place that is known. */
        if (arm_matches(d, 0x000fe000, 0x0000e000))
            emit(d->out, OP_STORE, STORED_BYTES, REGISTER_NONE, slot(d->rn),
                 emit_unknown(d->out, SCRATCH_A));
        return true;
    }
    if (arm_matches(d, 0xff20f000, 0x04205000)) /* addvl, addpl, rdvl */
        arm_forget(d, d->rd);
    else if (counts)
        arm_forget(d, arm_destination(d->rd));
    arm_forget_vector(d, d->rd);
    emit_bare(d->out, OP_FORGET_FLAGS);
    return true;
}

bool aarch64_decode(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret)
{
    struct arm_decoding d = { .address = address, .out = ret };

    if (size < sizeof d.word || address % sizeof d.word)
        return false;
    memcpy(&d.word, bytes, sizeof d.word);
    d.rd = arm_field(&d, 0, 5);
    d.rn = arm_field(&d, 5, 5);
    d.rm = arm_field(&d, 16, 5);
    d.size = arm_bit(&d, 31) ? 8 : 4;

    unsigned group = arm_field(&d, 25, 4);
    ret->length = sizeof d.word;
    ret->count = 0;
    ret->unmodelled = false;
    ret->computes_in_vectors = (group & 7) == 7 || group == 2;
    if (group == 2)
        return decode_scalable(&d);
    if ((group & 14) == 8)
        return arm_decode_immediate(&d);
    if ((group & 14) == 10)
        return decode_flow(&d);
    if ((group & 5) == 4)
        return arm_decode_memory(&d);
    if ((group & 7) == 5)
        return arm_decode_registers(&d);
    return (group & 7) == 7 && arm_decode_vector(&d);
}
