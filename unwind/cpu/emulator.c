#include "unwind/cpu/emulator.h"

struct store {
    const struct store *older;
    uint64_t address;
    unsigned size;
    struct value value;
};

static const struct value unknown = { 0, false };

static struct value known(uint64_t bits)
{
    return (struct value){ bits, true };
}

static uint64_t low_bytes(uint64_t bits, unsigned size)
{
    return size >= 8 ? bits : bits & ((UINT64_C(1) << 8 * size) - 1);
}

static int64_t with_sign(uint64_t bits, unsigned size)
{
    unsigned spare = size == 0 || size >= 8 ? 0 : 64 - 8 * size;

    return (int64_t)(bits << spare) >> spare;
}

void code_reader_deinit(struct code_reader *code)
{
    arena_deinit(&code->arena);
    code->decoded = (struct map){ 0 };
}

static bool decode_at(const struct code_reader *code, uint64_t address, struct instruction *ret)
{
    uint8_t bytes[INSTRUCTION_MAX_BYTES];
    size_t size = sizeof bytes;

    /* The last instruction of a mapping has fewer bytes after it. */
    while (size > 0 && !memory_read(code->memory, address, bytes, size))
        size--;
    return size > 0 && code->arch->decode(bytes, size, address, ret);
}

const struct instruction *code_reader_get(struct code_reader *code, uint64_t address)
{
    struct instruction *instruction = map_get(&code->decoded, address);

    if (!instruction) {
        struct instruction decoded;
        if (!decode_at(code, address, &decoded))
            decoded.length = decoded.count = 0;
        /* Most have one or two operations, so only those are kept. */
        instruction = arena_copy(&code->arena, &decoded,
                                 offsetof(struct instruction, operations) +
                                     decoded.count * sizeof(struct operation));
        map_put(&code->arena, &code->decoded, address, instruction);
    }
    return instruction->length ? instruction : NULL;
}

void emulator_init(struct emulator *emulator, const struct registers *registers)
{
    *emulator = (struct emulator){ .pc = registers->pc };
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(registers, number))
            emulator_set(emulator, number, known(registers->value[number]));
    if (registers->thread_pointer)
        emulator_set(emulator, THREAD_POINTER, known(registers->thread_pointer));
}

static struct value evaluate(const struct emulator *emulator, struct operand operand, unsigned size)
{
    uint64_t bits = operand.offset;

    if (operand.slot != REGISTER_NONE) {
        if (operand.slot >= SLOT_COUNT || emulator->known_bytes[operand.slot] < size)
            return unknown;
        bits += emulator->slots[operand.slot];
    }
    return known(low_bytes(bits, size));
}

struct value emulator_get(const struct emulator *emulator, unsigned number)
{
    return number < SLOT_COUNT ? evaluate(emulator, slot(number), 8) : unknown;
}

void emulator_set(struct emulator *emulator, unsigned number, struct value value)
{
    if (number >= SLOT_COUNT)
        return;
    emulator->slots[number] = value.bits;
    emulator->known_bytes[number] = value.known ? 8 : 0;
}

static void merge_low_bytes(struct emulator *emulator, unsigned number, unsigned size,
                            struct value value)
{
    uint64_t *bits = &emulator->slots[number];
    uint8_t *known_bytes = &emulator->known_bytes[number];

    *bits = *bits - low_bytes(*bits, size) + value.bits;
    if (!value.known)
        *known_bytes = 0;
    else if (*known_bytes < size)
        *known_bytes = size;
}

struct value emulator_load(const struct emulator *emulator, const struct memory *memory,
                           uint64_t address, unsigned size)
{
    struct value value;

    for (const struct store *store = emulator->stores; store; store = store->older) {
        uint64_t into = address - store->address;
        if (into >= store->size && store->address - address >= size)
            continue;
        if (!store->value.known || into >= 8 || into + size > store->size)
            return unknown;
        return known(low_bytes(store->value.bits >> 8 * into, size));
    }
    value.known = memory_read_sized(memory, address, size, &value.bits);
    return value;
}

void emulator_store(struct emulator *emulator, struct arena *arena, uint64_t address, unsigned size,
                    struct value value)
{
    struct store *newest = arena_new(arena, struct store);

    *newest = (struct store){ emulator->stores, address, size, size <= 8 ? value : unknown };
    emulator->stores = newest;
}

static struct value condition_holds(const struct emulator *emulator, enum condition condition)
{
    bool negative = emulator->flags & FLAG_NEGATIVE, zero = emulator->flags & FLAG_ZERO;
    bool carry = emulator->flags & FLAG_CARRY, overflow = emulator->flags & FLAG_OVERFLOW;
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
    };
    size_t pair = condition / 2;

    if (pair >= COUNT_OF(pairs) || (pairs[pair].needs & ~emulator->flags_known))
        return unknown;
    return known(pairs[pair].holds != (condition & 1));
}

static void set_result_flags(struct emulator *emulator, struct value result, unsigned size)
{
    emulator->flags = (low_bytes(result.bits, size) ? 0 : FLAG_ZERO) |
                      (with_sign(result.bits, size) < 0 ? FLAG_NEGATIVE : 0);
    emulator->flags_known = result.known ? FLAG_ZERO | FLAG_NEGATIVE : 0;
}

static void compare(struct emulator *emulator, struct value a, struct value b, unsigned size)
{
    uint64_t difference = a.bits - b.bits;

    set_result_flags(emulator, (struct value){ difference, a.known && b.known }, size);
    if (!emulator->flags_known)
        return;
    emulator->flags |= a.bits >= b.bits ? FLAG_CARRY : 0;
    if (with_sign((a.bits ^ b.bits) & (a.bits ^ difference), size) < 0)
        emulator->flags |= FLAG_OVERFLOW;
    emulator->flags_known |= FLAG_CARRY | FLAG_OVERFLOW;
}

static struct equality equality_of(struct operand operand, struct value value, unsigned size)
{
    if (operand.slot >= REGISTER_COUNT || operand.offset || !value.known)
        return (struct equality){ 0 };
    return (struct equality){ value.bits, operand.slot, size };
}

static void set_flags(struct emulator *emulator, const struct operation *operation)
{
    unsigned size = operation->size;
    struct value a = evaluate(emulator, operation->a, size);
    struct value b = evaluate(emulator, operation->b, size);
    struct value holds = condition_holds(emulator, operation->condition);
    bool both_known = a.known && b.known;

    emulator->flags_known = emulator->compared.size = 0;
    if (operation->kind == OP_COMPARE)
        emulator->compared = equality_of(operation->a, b, size);
    else if (operation->kind == OP_TEST && operation->a.slot == operation->b.slot)
        emulator->compared = equality_of(operation->a, known(0), size);
    if (operation->kind == OP_COMPARE || (operation->kind == OP_COMPARE_IF && holds.bits)) {
        compare(emulator, a, b, size);
    } else if (operation->kind == OP_COMPARE_IF && holds.known) {
        emulator->flags = (uint8_t)operation->c.offset;
        emulator->flags_known = FLAG_NEGATIVE | FLAG_ZERO | FLAG_CARRY | FLAG_OVERFLOW;
    } else if (operation->kind == OP_TEST && both_known) {
        set_result_flags(emulator, known(a.bits & b.bits), size);
        emulator->flags_known |= FLAG_OVERFLOW;
    } else if (operation->kind == OP_TEST_BIT && both_known) {
        emulator->flags = a.bits >> (b.bits & (8 * size - 1) & 63) & 1 ? 0 : FLAG_CARRY;
        emulator->flags_known = FLAG_CARRY;
    } else if (operation->kind == OP_RESULT_FLAGS) {
        set_result_flags(emulator, a, size);
    }
}

static struct value calculate(const struct emulator *emulator, const struct operation *operation)
{
    unsigned size = operation->size, kind = operation->kind;
    bool is_shift = kind >= OP_SHIFT_LEFT && kind <= OP_SHIFT_SIGNED;
    unsigned from_size = kind == OP_EXTEND ? (unsigned)operation->b.offset : size;
    struct value a = evaluate(emulator, operation->a, from_size);
    struct value b = evaluate(emulator, operation->b, is_shift ? 1 : size);
    unsigned places = b.bits & (size == 8 ? 63 : 31);

    if (kind == OP_SELECT) {
        struct value holds = condition_holds(emulator, operation->condition);
        return !holds.known ? unknown : holds.bits ? a : b;
    }
    if (!a.known || !b.known)
        return unknown;
    switch (kind) {
    case OP_MOVE:
        return a;
    case OP_EXTEND:
        return known(with_sign(a.bits, from_size));
    case OP_ADD:
        return known(a.bits + b.bits);
    case OP_SUBTRACT:
        return known(a.bits - b.bits);
    case OP_MULTIPLY:
        return known(a.bits * b.bits);
    case OP_DIVIDE: {
        struct value upper = evaluate(emulator, operation->c, size);
        return b.bits && upper.known && !upper.bits ? known(a.bits / b.bits) : unknown;
    }
    case OP_AND:
        return known(a.bits & b.bits);
    case OP_OR:
        return known(a.bits | b.bits);
    case OP_XOR:
        return known(a.bits ^ b.bits);
    case OP_SHIFT_LEFT:
        return known(a.bits << places);
    case OP_SHIFT_RIGHT:
        return known(a.bits >> places);
    case OP_SHIFT_SIGNED:
        return known(with_sign(a.bits, size) >> places);
    default:
        return unknown;
    }
}

static void run_load(struct emulator *emulator, const struct memory *memory,
                     const struct operation *operation, struct access *access)
{
    struct value address = evaluate(emulator, operation->a, 8), loaded = unknown;

    if (address.known) {
        loaded = emulator_load(emulator, memory, address.bits, operation->size);
        *access = (struct access){ operation->kind == OP_LOAD ? ACCESS_LOAD : ACCESS_EXCLUSIVE_LOAD,
                                   operation->size, address.bits, unknown, unknown };
    }
    emulator->last_load = address.bits;
    emulator_set(emulator, operation->to, loaded);
}

static void run_store(struct emulator *emulator, const struct memory *memory, struct arena *arena,
                      const struct operation *operation, struct access *access)
{
    unsigned size = operation->size;
    struct value address = evaluate(emulator, operation->a, 8);
    struct value written = evaluate(emulator, operation->b, size), expected = unknown;
    struct value left = written;

    if (operation->kind == OP_COMPARE_AND_SWAP) {
        struct value found = unknown;
        if (address.known)
            found = emulator_load(emulator, memory, address.bits, size);
        expected = evaluate(emulator, operation->c, size);
        if (!found.known || !expected.known)
            left = unknown;
        else if (found.bits != expected.bits)
            left = found;
        emulator_set(emulator, operation->to, found);
    }
    if (!address.known)
        return;
    emulator_store(emulator, arena, address.bits, size, left);
    *access = (struct access){ operation->kind == OP_STORE ? ACCESS_STORE : ACCESS_ATOMIC, size,
                               address.bits, expected, written };
}

static void run_jump(struct emulator *emulator, const struct operation *operation,
                     struct step *step)
{
    step->target = evaluate(emulator, operation->a, 8);
    step->flow = FLOW_BRANCH;
    if (operation->kind != OP_JUMP) {
        step->taken = evaluate(emulator, operation->b, operation->size);
        step->taken.bits = !step->taken.bits == (operation->kind == OP_JUMP_ZERO);
        step->implies[operation->kind == OP_JUMP_ZERO] =
            equality_of(operation->b, known(0), operation->size);
    } else if (operation->condition != IF_ALWAYS) {
        step->taken = condition_holds(emulator, operation->condition);
        if (operation->condition == IF_EQUAL || operation->condition == IF_NOT_EQUAL)
            step->implies[operation->condition == IF_EQUAL] = emulator->compared;
    } else if (operation->a.slot != REGISTER_NONE) {
        step->flow = FLOW_INDIRECT;
    } else {
        step->flow = FLOW_NEXT;
        emulator->pc = step->target.bits;
    }
}

static void run(struct emulator *emulator, struct code_reader *code, const struct memory *memory,
                struct arena *arena, const struct operation *operation, struct step *step)
{
    struct value result;

    switch (operation->kind) {
    case OP_MERGE:
        result = evaluate(emulator, operation->a, operation->size);
        if (operation->to < SLOT_COUNT)
            merge_low_bytes(emulator, operation->to, operation->size, result);
        break;
    case OP_COMPARE ... OP_FORGET_FLAGS:
        set_flags(emulator, operation);
        break;
    case OP_LOAD:
    case OP_LOAD_EXCLUSIVE:
        run_load(emulator, memory, operation, &step->access);
        break;
    case OP_STORE ... OP_COMPARE_AND_SWAP:
        run_store(emulator, memory, arena, operation, &step->access);
        break;
    case OP_JUMP ... OP_JUMP_NONZERO:
        run_jump(emulator, operation, step);
        break;
    case OP_CALL:
    case OP_RETURN:
        step->flow = operation->kind == OP_CALL ? FLOW_CALL : FLOW_RETURN;
        step->target = evaluate(emulator, operation->a, 8);
        break;
    case OP_SYSTEM_CALL:
        step->flow = FLOW_SYSTEM_CALL;
        step->target = evaluate(emulator, slot(code->arch->call_number_register), 4);
        emulator_set(emulator, code->arch->result_register, unknown);
        break;
    case OP_TRAP:
        step->flow = FLOW_STOP;
        break;
    default:
        result = calculate(emulator, operation);
        result.bits = low_bytes(result.bits, operation->size);
        emulator_set(emulator, operation->to, result);
    }
}

void emulator_step(struct emulator *emulator, struct code_reader *code, const struct memory *memory,
                   struct arena *arena, struct step *ret)
{
    uint64_t pc = emulator->pc;
    const struct instruction *instruction = code_reader_get(code, pc);

    *ret = (struct step){ .flow = instruction ? FLOW_NEXT : FLOW_STOP };
    if (!instruction)
        return;
    emulator->pc += instruction->length;
    for (unsigned i = 0; i < instruction->count; i++)
        run(emulator, code, memory, arena, &instruction->operations[i], ret);
    /* Any other instruction may change the register, and so may the rest of a compare-and-swap. */
    if (instruction->count != 1 || (instruction->operations[0].kind != OP_COMPARE &&
                                    instruction->operations[0].kind != OP_TEST))
        emulator->compared.size = 0;
    if (ret->flow == FLOW_RETURN || ret->flow == FLOW_STOP)
        emulator->pc = pc;
}

void emulator_take_branch(struct emulator *emulator, const struct step *branch, bool taken)
{
    const struct equality *implied = &branch->implies[taken];

    if (taken)
        emulator->pc = branch->target.bits;
    if (implied->size)
        merge_low_bytes(emulator, implied->slot, implied->size, known(implied->bits));
}

void emulator_enter_call(struct emulator *emulator, const struct arch *arch, struct arena *arena,
                         uint64_t target)
{
    struct value sp = emulator_get(emulator, arch->stack_pointer);

    if (arch->link_register != REGISTER_NONE) {
        emulator_set(emulator, arch->link_register, known(emulator->pc));
    } else if (sp.known) {
        emulator_set(emulator, arch->stack_pointer, known(sp.bits - 8));
        emulator_store(emulator, arena, sp.bits - 8, 8, known(emulator->pc));
    }
    emulator->pc = target;
}

void emulator_skip_call(struct emulator *emulator, const struct arch *arch)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(arch->callee_saved >> number & 1))
            emulator_set(emulator, number, unknown);
    emulator->flags_known = 0;
}
