#include "unwind/dwarf/expression.h"

#include <dwarf.h>

/* An expression can push and jump without end. Those that compilers write are far smaller. */
enum { MAX_DEPTH = 64, MAX_STEPS = 1000 };

struct evaluation {
    const struct expression_context *context;
    uint64_t stack[MAX_DEPTH];
    size_t depth;
    bool is_value, failed;
    struct place failure;
};

static uint64_t fail_with(struct evaluation *evaluation, struct place failure)
{
    if (!evaluation->failed)
        evaluation->failure = failure;
    evaluation->failed = true;
    return 0;
}

static uint64_t fail(struct evaluation *evaluation)
{
    return fail_with(evaluation, (struct place){ PLACE_NONE, 0 });
}

static void push(struct evaluation *evaluation, uint64_t value)
{
    if (evaluation->depth < MAX_DEPTH)
        evaluation->stack[evaluation->depth++] = value;
    else
        fail(evaluation);
}

static uint64_t peek(struct evaluation *evaluation, uint64_t below_top)
{
    return below_top < evaluation->depth ? evaluation->stack[evaluation->depth - 1 - below_top]
                                         : fail(evaluation);
}

static uint64_t pop(struct evaluation *evaluation)
{
    return evaluation->depth ? evaluation->stack[--evaluation->depth] : fail(evaluation);
}

static uint64_t read_register(struct evaluation *evaluation, uint64_t number)
{
    const struct registers *registers = evaluation->context->registers;

    if (number < REGISTER_COUNT && register_known(registers, number))
        return registers->value[number];
    return fail_with(evaluation, (struct place){ PLACE_UNKNOWN_REGISTER, number });
}

static uint64_t load(struct evaluation *evaluation, size_t size)
{
    uint64_t address = pop(evaluation), value;

    if (memory_read_sized(evaluation->context->memory, address, size, &value))
        return value;
    return fail_with(evaluation, (struct place){ PLACE_UNREADABLE, address });
}

unsigned expression_register(struct expression expression)
{
    const Dwarf_Op *only = expression.count == 1 ? expression.operations : NULL;

    if (only && only->atom >= DW_OP_reg0 && only->atom <= DW_OP_reg31)
        return only->atom - DW_OP_reg0;
    if (only && only->atom == DW_OP_regx && only->number < REGISTER_COUNT)
        return only->number;
    return REGISTER_NONE;
}

static uint64_t entry_value(struct evaluation *evaluation, Dwarf_Attribute *inner)
{
    const struct expression_context *context = evaluation->context;
    Dwarf_Op *operations;
    size_t count;
    uint64_t value;

    if (context->entry_value && dwarf_getlocation(inner, &operations, &count) == 0 &&
        context->entry_value(context->owner,
                             expression_register((struct expression){ operations, count }), &value))
        return value;
    return fail(evaluation);
}

/* For the operations whose operand libdw gives as an attribute. */
static uint64_t indirect_operand(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    const struct expression_context *context = evaluation->context;
    Dwarf_Attribute operand;
    Dwarf_Block block;
    uint64_t value = 0;

    if (dwarf_getlocation_attr(context->attribute, operation, &operand) != 0)
        return fail(evaluation);
    switch (operation->atom) {
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
        return dwarf_formaddr(&operand, &value) == 0 ? value + context->bias : fail(evaluation);
    case DW_OP_implicit_value:
        if (dwarf_formblock(&operand, &block) != 0 || block.length > sizeof value)
            return fail(evaluation);
        memcpy(&value, block.data, block.length);
        evaluation->is_value = true;
        return value;
    default:
        return entry_value(evaluation, &operand);
    }
}

static uint64_t binary(struct evaluation *evaluation, unsigned atom)
{
    uint64_t b = pop(evaluation), a = pop(evaluation);
    int64_t signed_a = (int64_t)a, signed_b = (int64_t)b;

    switch (atom) {
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
        return b == 0 ? fail(evaluation) : signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b);
    case DW_OP_mod:
        return b == 0 ? fail(evaluation) : a % b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return signed_a >> (b < 64 ? b : 63);
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return signed_a < signed_b;
    case DW_OP_le:
        return signed_a <= signed_b;
    case DW_OP_gt:
        return signed_a > signed_b;
    case DW_OP_ge:
        return signed_a >= signed_b;
    default:
        return fail(evaluation);
    }
}

/* For the operations that end by pushing one value. */
static uint64_t compute(struct evaluation *evaluation, const Dwarf_Op *operation)
{
    const struct expression_context *context = evaluation->context;
    unsigned atom = operation->atom;

    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return operation->number;
    case DW_OP_addr:
        return operation->number + context->bias;
    case DW_OP_reg0 ... DW_OP_reg31:
    case DW_OP_regx:
        evaluation->is_value = true;
        return read_register(evaluation,
                             atom == DW_OP_regx ? operation->number : atom - DW_OP_reg0);
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(evaluation, atom - DW_OP_breg0) + operation->number;
    case DW_OP_bregx:
        return read_register(evaluation, operation->number) + operation->number2;
    case DW_OP_fbreg:
        return context->frame_base ? context->frame_base + operation->number : fail(evaluation);
    case DW_OP_call_frame_cfa:
        return context->cfa ?: fail(evaluation);
    case DW_OP_deref:
        return load(evaluation, sizeof(uint64_t));
    case DW_OP_deref_size:
        return load(evaluation, operation->number);
    case DW_OP_dup:
        return peek(evaluation, 0);
    case DW_OP_over:
        return peek(evaluation, 1);
    case DW_OP_pick:
        return peek(evaluation, operation->number);
    case DW_OP_plus_uconst:
        return pop(evaluation) + operation->number;
    case DW_OP_abs:
        return peek(evaluation, 0) >> 63 ? -pop(evaluation) : pop(evaluation);
    case DW_OP_neg:
        return -pop(evaluation);
    case DW_OP_not:
        return ~pop(evaluation);
    case DW_OP_stack_value:
        evaluation->is_value = true;
        return pop(evaluation);
    case DW_OP_addrx:
    case DW_OP_GNU_addr_index:
    case DW_OP_implicit_value:
    case DW_OP_entry_value:
    case DW_OP_GNU_entry_value:
        return indirect_operand(evaluation, operation);
    default:
        return binary(evaluation, atom);
    }
}

/* Moves the top entry down past `count` - 1 others. */
static void rotate(struct evaluation *evaluation, size_t count)
{
    uint64_t top = peek(evaluation, 0);

    peek(evaluation, count - 1);
    if (evaluation->failed)
        return;

    uint64_t *entries = &evaluation->stack[evaluation->depth - count];
    memmove(entries + 1, entries, (count - 1) * sizeof top);
    entries[0] = top;
}

static size_t jump_target(struct expression expression, const Dwarf_Op *jump)
{
    enum { JUMP_LENGTH = 3 };
    uint64_t offset = jump->offset + JUMP_LENGTH + jump->number;
    size_t index = 0;

    while (index < expression.count && expression.operations[index].offset != offset)
        index++;
    return index;
}

struct place expression_evaluate(struct expression expression,
                                 const struct expression_context *context)
{
    struct evaluation evaluation = { .context = context };

    for (size_t next = 0, steps = 0; next < expression.count && !evaluation.failed; steps++) {
        const Dwarf_Op *operation = &expression.operations[next++];
        unsigned atom = operation->atom;
        if (steps == MAX_STEPS)
            fail(&evaluation);
        else if (atom == DW_OP_piece)
            break;
        else if (atom == DW_OP_skip || atom == DW_OP_bra)
            next =
                atom == DW_OP_skip || pop(&evaluation) ? jump_target(expression, operation) : next;
        else if (atom == DW_OP_drop)
            pop(&evaluation);
        else if (atom == DW_OP_swap || atom == DW_OP_rot)
            rotate(&evaluation, atom == DW_OP_swap ? 2 : 3);
        else if (atom != DW_OP_nop)
            push(&evaluation, compute(&evaluation, operation));
    }

    struct place result = { evaluation.is_value ? PLACE_VALUE : PLACE_MEMORY, pop(&evaluation) };
    return evaluation.failed ? evaluation.failure : result;
}
