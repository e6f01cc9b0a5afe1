/* The SSE and AVX instructions with which compilers move, pair and compare integers and pointers.
 */
#include "base/attributes.h"
#include "base/strings.h"
#include "x86_64/decoding.h"

/* The VEX form of "a = a OP b" names its destination apart, and clears the rest of it. */
struct vector_form {
    struct x86_decoding *d;
    bool is_vex;
    unsigned to, lanes; /* the destination, if it is a vector register, and its width */
    const cs_x86_op *a, *b;
    unsigned immediate;
};

static bool is_vector(const cs_x86_op *operand)
{
    return x86_vector(operand) != REGISTER_NONE;
}

static struct operand lane_address(struct x86_decoding *d, const cs_x86_op *operand, unsigned lane)
{
    x86_op_mem memory = operand->mem;

    memory.disp += INT64_C(8) * lane;
    return x86_address(d, &memory);
}

/* Copies the low `size` bytes of a lane of a vector register or of memory, or a general register.
 */
static struct operand fetch(const struct vector_form *v, const cs_x86_op *from, unsigned lane,
                            unsigned size, unsigned to)
{
    if (from->type == X86_OP_MEM)
        return emit_value(v->d->out, OP_LOAD, size, to, lane_address(v->d, from, lane),
                          constant(0));
    emit_move(v->d->out, size, to,
              is_vector(from) ? slot(vector_lane(x86_vector(from), lane))
                              : x86_read(v->d, from, SCRATCH_D));
    return slot(to);
}

/* Ends an instruction that has written the first `lanes` of its destination. */
static bool finish(const struct vector_form *v, unsigned lanes)
{
    for (unsigned lane = lanes; v->is_vex && lane < VECTOR_LANES; lane++)
        emit_move(v->d->out, 8, vector_lane(v->to, lane), constant(0));
    return true;
}

static bool set_pair(const struct vector_form *v, struct operand low, struct operand high)
{
    emit_move(v->d->out, 8, vector_lane(v->to, 0), low);
    emit_move(v->d->out, 8, vector_lane(v->to, 1), high);
    return finish(v, 2);
}

static bool set_all(const struct vector_form *v, struct operand value)
{
    for (unsigned lane = 0; lane < v->lanes; lane++)
        emit_move(v->d->out, 8, vector_lane(v->to, lane), value);
    return finish(v, v->lanes);
}

/* first = `count` lanes of the second operand, from `start` on. */
static bool move_lanes(const struct vector_form *v, unsigned start, unsigned count)
{
    struct x86_decoding *d = v->d;
    bool stores = d->first->type == X86_OP_MEM, loads = d->second->type == X86_OP_MEM;
    struct operand place =
        stores || loads ? x86_address(d, stores ? &d->first->mem : &d->second->mem) : constant(0);

    for (unsigned i = 0; i < count; i++, place.offset += 8) {
        struct operand from = loads ? place : slot(vector_lane(x86_vector(d->second), start + i));
        if (stores)
            emit(d->out, OP_STORE, 8, REGISTER_NONE, place, from);
        else
            emit(d->out, loads ? OP_LOAD : OP_MOVE, 8, vector_lane(v->to, i), from, constant(0));
    }
    return stores || finish(v, count);
}

static bool move_whole(const struct vector_form *v, __attribute__((unused)) unsigned detail)
{
    return move_lanes(v, 0, v->lanes ?: v->d->second->size / 8U);
}

static bool extract_half(const struct vector_form *v, __attribute__((unused)) unsigned detail)
{
    return move_lanes(v, 2 * (v->immediate & 1), 2);
}

static bool insert_half(const struct vector_form *v, __attribute__((unused)) unsigned detail)
{
    unsigned start = 2 * (v->immediate & 1), kept = 2 - start;
    struct operand low = fetch(v, v->b, 0, 8, SCRATCH_A), high = fetch(v, v->b, 1, 8, SCRATCH_B);

    fetch(v, v->a, kept, 8, vector_lane(v->to, kept));
    fetch(v, v->a, kept + 1, 8, vector_lane(v->to, kept + 1));
    emit_move(v->d->out, 8, vector_lane(v->to, start), low);
    emit_move(v->d->out, 8, vector_lane(v->to, start + 1), high);
    return finish(v, 4);
}

/* For a first operand that is memory or a general register. */
static bool write_out(const struct vector_form *v, unsigned size, struct operand value)
{
    cs_x86_op place = *v->d->first;

    place.size = place.type == X86_OP_MEM || size > 4 ? size : 4;
    x86_write(v->d, &place, value);
    return true;
}

/* movd and movq. */
static bool move_low(const struct vector_form *v, unsigned size)
{
    const cs_x86_op *other = v->lanes ? v->d->second : v->d->first;

    if (other->type == X86_OP_REG && !is_vector(other))
        size = other->size; /* Capstone 4 calls both movd */
    struct operand value = fetch(v, v->d->second, 0, size, SCRATCH_A);
    return v->lanes ? set_pair(v, value, constant(0)) : write_out(v, size, value);
}

/* movss and movsd, which between registers keep the rest. */
static bool move_scalar(const struct vector_form *v, unsigned size)
{
    if (!v->lanes || v->b->type == X86_OP_MEM)
        return move_low(v, size);

    struct operand value = fetch(v, v->b, 0, size, SCRATCH_C);
    set_pair(v, fetch(v, v->a, 0, 8, SCRATCH_A), fetch(v, v->a, 1, 8, SCRATCH_B));
    emit_set_element(v->d->out, v->to, 0, size, value);
    return true;
}

/* The two bits of `choice` say which lane of a, and then of b, make the result. */
static bool pair(const struct vector_form *v, unsigned choice)
{
    return v->lanes == 2 && set_pair(v, fetch(v, v->a, choice & 1, 8, SCRATCH_A),
                                     fetch(v, v->b, choice >> 1 & 1, 8, SCRATCH_B));
}

static bool pair_by_immediate(const struct vector_form *v, __attribute__((unused)) unsigned detail)
{
    return pair(v, v->immediate);
}

/* The low lane comes from that lane of b, and the high one stays. */
static bool replace_low(const struct vector_form *v, unsigned lane)
{
    return set_pair(v, fetch(v, v->b, lane, 8, SCRATCH_A), fetch(v, v->a, 1, 8, SCRATCH_B));
}

/* movlps and movhps. */
static bool move_one_lane(const struct vector_form *v, unsigned lane)
{
    if (!v->lanes)
        return move_lanes(v, lane, 1);
    return lane ? pair(v, 0) : replace_low(v, 0);
}

static struct operand join_words(const struct vector_form *v, unsigned to, const cs_x86_op *low,
                                 unsigned low_index, const cs_x86_op *high, unsigned high_index)
{
    struct instruction *out = v->d->out;

    emit_element(out, to, x86_vector(high), 4 * high_index, 4);
    emit(out, OP_SHIFT_LEFT, 8, to, slot(to), constant(32));
    return emit_value(out, OP_OR, 8, to, slot(to),
                      emit_element(out, SCRATCH_C, x86_vector(low), 4 * low_index, 4));
}

/* pshufd, or shufps, which takes its low lane from a. */
static bool shuffle_words(const struct vector_form *v, unsigned low_from_a)
{
    const cs_x86_op *low = low_from_a ? v->a : v->b;
    unsigned order = v->immediate;

    return v->lanes == 2 && is_vector(v->b) &&
           set_pair(v, join_words(v, SCRATCH_A, low, order & 3, low, order >> 2 & 3),
                    join_words(v, SCRATCH_B, v->b, order >> 4 & 3, v->b, order >> 6 & 3));
}

static bool shuffle_low_halves(const struct vector_form *v, unsigned size)
{
    if (v->lanes != 2)
        return false;
    emit(v->d->out, OP_SHUFFLE, 8, SCRATCH_A, fetch(v, v->b, 0, 8, SCRATCH_A),
         constant(v->immediate))
        ->element = size;
    return set_pair(v, slot(SCRATCH_A), fetch(v, v->b, 1, 8, SCRATCH_B));
}

static bool interleave_low(const struct vector_form *v, unsigned size)
{
    if (v->lanes != 2)
        return false;
    struct operand a = fetch(v, v->a, 0, 8, SCRATCH_A), b = fetch(v, v->b, 0, 8, SCRATCH_B);
    for (unsigned lane = 0; lane < 2; lane++) {
        emit(v->d->out, OP_INTERLEAVE, 8, vector_lane(v->to, lane), a, b)->element = size;
        emit(v->d->out, OP_SHIFT_RIGHT, 8, SCRATCH_A, a, constant(32));
        emit(v->d->out, OP_SHIFT_RIGHT, 8, SCRATCH_B, b, constant(32));
    }
    return finish(v, 2);
}

static bool gather_signs(const struct vector_form *v, unsigned size)
{
    struct instruction *out = v->d->out;

    emit_move(out, 8, SCRATCH_A, constant(0));
    for (unsigned lane = v->b->size / 8U; lane-- > 0;) {
        emit(out, OP_SIGN_BITS, 8, SCRATCH_B, slot(vector_lane(x86_vector(v->b), lane)),
             constant(0))
            ->element = size;
        emit(out, OP_SHIFT_LEFT, 8, SCRATCH_A, slot(SCRATCH_A), constant(8 / size));
        emit(out, OP_OR, 8, SCRATCH_A, slot(SCRATCH_A), slot(SCRATCH_B));
    }
    return write_out(v, 4, slot(SCRATCH_A));
}

static bool insert_element(const struct vector_form *v, unsigned size)
{
    struct operand value = fetch(v, v->b, 0, size, SCRATCH_C);

    set_pair(v, fetch(v, v->a, 0, 8, SCRATCH_A), fetch(v, v->a, 1, 8, SCRATCH_B));
    emit_set_element(v->d->out, v->to, v->immediate * size % 16, size, value);
    return true;
}

static bool extract_element(const struct vector_form *v, unsigned size)
{
    return write_out(
        v, size,
        emit_element(v->d->out, SCRATCH_A, x86_vector(v->b), v->immediate * size % 16, size));
}

static bool broadcast(const struct vector_form *v, unsigned size)
{
    return set_all(v,
                   emit_repeated(v->d->out, size, SCRATCH_A, fetch(v, v->b, 0, size, SCRATCH_A)));
}

static bool duplicate_low(const struct vector_form *v, __attribute__((unused)) unsigned detail)
{
    return v->lanes == 2 && broadcast(v, 8);
}

static bool has_equal_sources(const struct vector_form *v)
{
    return is_vector(v->b) && x86_vector(v->a) == x86_vector(v->b);
}

/* The last letter of a name gives the size of the elements, where that matters. */
static unsigned element_size(const struct vector_form *v, enum operation_kind kind)
{
    const char *name = v->d->source->mnemonic;
    char letter = name[strlen(name) - 1];

    if (kind == OP_AND || kind == OP_OR || kind == OP_XOR)
        return 0;
    return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'd' ? 4 : 8;
}

static bool lane_by_lane(const struct vector_form *v, unsigned kind)
{
    struct instruction *out = v->d->out;
    bool inverts = strstr(v->d->source->mnemonic, "andn");

    if ((kind == OP_XOR || kind == OP_SUBTRACT || kind == OP_EQUAL) && has_equal_sources(v))
        return set_all(v, constant(kind == OP_EQUAL ? -1 : 0));
    if (v->lanes > 4)
        return false;
    struct operand place = is_vector(v->b) ? constant(0) : x86_address(v->d, &v->b->mem);
    for (unsigned lane = 0; lane < v->lanes; lane++, place.offset += 8) {
        struct operand a = slot(vector_lane(x86_vector(v->a), lane));
        struct operand b = is_vector(v->b)
                               ? slot(vector_lane(x86_vector(v->b), lane))
                               : emit_value(out, OP_LOAD, 8, SCRATCH_B, place, constant(0));
        if (inverts)
            a = emit_value(out, OP_XOR, 8, SCRATCH_A, a, constant(-1));
        emit(out, kind, 8, vector_lane(v->to, lane), a, b)->element = element_size(v, kind);
    }
    return finish(v, v->lanes);
}

/* Fills in the operands. False if none is a vector, or if one is a mask or an MMX register. */
static bool read_form(struct x86_decoding *d, struct vector_form *ret)
{
    size_t count = d->source->detail->x86.op_count, vectors = 0;

    *ret = (struct vector_form){ .d = d,
                                 .is_vex = d->source->mnemonic[0] == 'v',
                                 .to = x86_vector(d->first),
                                 .lanes = is_vector(d->first) ? d->size / 8 : 0 };
    if (count && d->first[count - 1].type == X86_OP_IMM)
        ret->immediate = d->first[--count].imm & UINT8_MAX;
    for (size_t i = 0; i < count; i++) {
        const cs_x86_op *operand = &d->first[i];
        vectors += is_vector(operand);
        if (operand->type == X86_OP_REG && !is_vector(operand) &&
            x86_general_register(operand->reg) == REGISTER_NONE)
            return false;
    }
    if (!vectors || count < 2 || strchr(d->source->op_str, '{'))
        return false;
    ret->a = &d->first[count - 2];
    ret->b = &d->first[count - 1];
    return true;
}

bool x86_decode_vector(struct x86_decoding *d)
{
    /* By name, without the "v" of the VEX form: each has several ids, which vary with Capstone. */
    static const struct {
        const char *names;
        bool (*decode)(const struct vector_form *v, unsigned detail);
        unsigned detail;
    } forms[] = {
        { "movap* movup* movdqa* movdqu* movntdq* movntp* lddqu", move_whole, 0 },
        { "movq", move_low, 8 },
        { "movd", move_low, 4 },
        { "movsd", move_scalar, 8 },
        { "movss", move_scalar, 4 },
        { "movlp*", move_one_lane, 0 },
        { "movhp*", move_one_lane, 1 },
        { "movhlps", replace_low, 1 },
        { "punpcklqdq unpcklpd movlhps", pair, 0 },
        { "punpckhqdq unpckhpd", pair, 3 },
        { "shufpd", pair_by_immediate, 0 },
        { "pshufd", shuffle_words, false },
        { "shufps", shuffle_words, true },
        { "pshuflw", shuffle_low_halves, 2 },
        { "punpcklbw", interleave_low, 1 },
        { "punpcklwd", interleave_low, 2 },
        { "punpckldq unpcklps", interleave_low, 4 },
        { "pmovmskb", gather_signs, 1 },
        { "movmskps", gather_signs, 4 },
        { "movmskpd", gather_signs, 8 },
        { "pxor* xorp*", lane_by_lane, OP_XOR },
        { "pand* andp* andnp*", lane_by_lane, OP_AND },
        { "por* orp*", lane_by_lane, OP_OR },
        { "paddb paddw paddd paddq", lane_by_lane, OP_ADD },
        { "psubb psubw psubd psubq", lane_by_lane, OP_SUBTRACT },
        { "pcmpeq*", lane_by_lane, OP_EQUAL },
        { "pcmpgt*", lane_by_lane, OP_GREATER },
        { "pminu*", lane_by_lane, OP_MINIMUM },
        { "pinsrq", insert_element, 8 },
        { "pinsrd", insert_element, 4 },
        { "pinsrw", insert_element, 2 },
        { "pextrq", extract_element, 8 },
        { "pextrd", extract_element, 4 },
        { "pextrw", extract_element, 2 },
        { "movddup", duplicate_low, 0 },
        { "pbroadcastq broadcastsd", broadcast, 8 },
        { "pbroadcastd broadcastss", broadcast, 4 },
        { "pbroadcastb", broadcast, 1 },
        { "insert*128", insert_half, 0 },
        { "extract*128", extract_half, 0 },
    };
    struct vector_form v;

    if (!read_form(d, &v))
        return false;
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (string_matches(d->source->mnemonic + v.is_vex, forms[i].names))
            return forms[i].decode(&v, forms[i].detail);
    return false;
}
