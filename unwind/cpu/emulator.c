#include "unwind/cpu/emulator.h"

/* A longer copy or fill only makes its bytes unknown, so that no one instruction costs much. */
enum { LONGEST_STRING = 1024 };

static const struct value unknown = { 0, false };

static struct value known(uint64_t bits)
{
    return (struct value){ bits, true };
}

void code_reader_deinit(struct code_reader *code)
{
    arena_deinit(&code->arena);
    code->decoded = (struct map){ 0 };
    code->latest = NULL;
}

static const struct instruction *decode_at(struct code_reader *code, uint64_t address)
{
    uint8_t bytes[INSTRUCTION_MAX_BYTES];
    size_t size = sizeof bytes;

    /* The last instruction of a mapping has fewer bytes after it. */
    while (size > 0 && !memory_read(code->memory, address, bytes, size))
        size--;
    if (code->arch->inline_helper)
        code->arch->inline_helper(code->memory, address, bytes, size);
    return decode_cached(code->shared, code->arch, bytes, size, address, &code->arena);
}

const struct instruction *code_reader_get(struct code_reader *code, uint64_t address)
{
    const struct instruction *instruction = code->latest && code->latest_address == address
                                                ? code->latest
                                                : map_get(&code->decoded, address);

    if (!instruction) {
        instruction = decode_at(code, address);
        map_put(&code->arena, &code->decoded, address, instruction);
    }
    code->latest = instruction;
    code->latest_address = address;
    return instruction->length ? instruction : NULL;
}

void emulator_init(struct emulator *emulator, const struct registers *registers)
{
    *emulator = (struct emulator){ .pc = registers->pc };
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(registers, number))
            emulator_set(emulator, number, known(registers->value[number]));
    emulator_set(emulator, DIRECTION, known(1)); /* as the ABI has it at every call */
    if (registers->thread_pointer)
        emulator_set(emulator, THREAD_POINTER, known(registers->thread_pointer));
}

struct registers emulator_registers(const struct emulator *emulator)
{
    struct value thread_pointer = emulator_get(emulator, THREAD_POINTER);
    struct registers registers = { .pc = emulator->pc,
                                   .thread_pointer =
                                       thread_pointer.known ? thread_pointer.bits : 0 };

    for (unsigned number = 0; number < REGISTER_COUNT; number++) {
        struct value value = emulator_get(emulator, number);
        if (value.known)
            register_set(&registers, number, value.bits);
    }
    return registers;
}

static uint64_t lane_address(unsigned lane)
{
    return (lane - FIRST_LANE) * sizeof(uint64_t);
}

static struct value evaluate(const struct emulator *emulator, struct operand operand, unsigned size)
{
    uint64_t bits = operand.offset;

    if (operand.slot >= FIRST_LANE) {
        struct value lane = overlay_load(emulator->vectors, NULL, lane_address(operand.slot), size);
        if (!lane.known)
            return unknown;
        bits += lane.bits;
    } else if (operand.slot != REGISTER_NONE) {
        if (operand.slot >= SLOT_COUNT || emulator->known_bytes[operand.slot] < size)
            return unknown;
        bits += emulator->slots[operand.slot];
    }
    return known(low_bytes(bits, size));
}

struct value emulator_get(const struct emulator *emulator, unsigned number)
{
    return number == REGISTER_NONE ? unknown : evaluate(emulator, slot(number), 8);
}

void emulator_set(struct emulator *emulator, unsigned number, struct value value)
{
    if (number >= SLOT_COUNT)
        return;
    emulator->slots[number] = value.bits;
    emulator->known_bytes[number] = value.known ? 8 : 0;
}

void emulator_set_lane(struct emulator *emulator, struct arena *arena, unsigned lane,
                       struct value value)
{
    if (value.known || emulator->vectors)
        emulator->vectors = overlay_store(emulator->vectors, arena, lane_address(lane), 8, value);
}

static void set_result(struct emulator *emulator, struct arena *arena, unsigned to,
                       struct value value)
{
    if (to >= FIRST_LANE)
        emulator_set_lane(emulator, arena, to, value);
    else
        emulator_set(emulator, to, value);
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
    return overlay_load(emulator->stores, memory, address, size);
}

void emulator_store(struct emulator *emulator, struct arena *arena, uint64_t address, unsigned size,
                    struct value value)
{
    emulator->stores = overlay_store(emulator->stores, arena, address, size, value);
}

static struct equality equality_of(struct operand operand, struct value value, unsigned size)
{
    if (operand.slot >= REGISTER_COUNT || operand.offset || !value.known)
        return (struct equality){ 0 };
    return (struct equality){ value.bits, operand.slot, size };
}

static struct operand_values evaluate_all(const struct emulator *emulator,
                                          const struct operation *operation)
{
    unsigned size = operation->size, kind = operation->kind;
    bool is_shift = kind >= OP_SHIFT_LEFT && kind <= OP_ROTATE_RIGHT;

    return (struct operand_values){
        evaluate(emulator, operation->a, kind == OP_EXTEND ? (unsigned)operation->b.offset : size),
        evaluate(emulator, operation->b, is_shift ? 1 : size),
        evaluate(emulator, operation->c, size),
    };
}

static void set_flags(struct emulator *emulator, const struct operation *operation)
{
    struct operand_values values = evaluate_all(emulator, operation);

    emulator->compared.size = 0;
    if (operation->kind == OP_COMPARE && operation->condition == IF_ALWAYS)
        emulator->compared = equality_of(operation->a, values.b, operation->size);
    else if (operation->kind == OP_TEST && operation->a.slot == operation->b.slot)
        emulator->compared = equality_of(operation->a, known(0), operation->size);
    emulator->flags = operation_flags(operation, values, emulator->flags);
}

/* The parts of a vector or a pair count as one access. */
static void note_access(struct access *access, struct access part)
{
    if (access->kind == part.kind && access->address + access->size == part.address) {
        access->size += part.size;
        access->written = unknown;
    } else {
        *access = part;
    }
}

static void run_load(struct emulator *emulator, const struct memory *memory, struct arena *arena,
                     const struct operation *operation, struct access *access)
{
    struct value address = evaluate(emulator, operation->a, 8), loaded = unknown;

    if (address.known) {
        loaded = emulator_load(emulator, memory, address.bits, operation->size);
        note_access(access, (struct access){ operation->kind == OP_LOAD ? ACCESS_LOAD
                                                                        : ACCESS_EXCLUSIVE_LOAD,
                                             operation->size, address.bits, unknown, unknown });
    }
    emulator->last_load = address.bits;
    set_result(emulator, arena, operation->to, loaded);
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
    note_access(access, (struct access){ operation->kind == OP_STORE ? ACCESS_STORE : ACCESS_ATOMIC,
                                         size, address.bits, expected, written });
}

/* OP_COPY and OP_FILL. If the count is unknown, only the first item becomes unknown. */
static void run_string(struct emulator *emulator, const struct memory *memory, struct arena *arena,
                       const struct operation *operation, struct access *access)
{
    bool copies = operation->kind == OP_COPY;
    unsigned size = operation->size;
    struct value to = evaluate(emulator, operation->a, 8);
    struct value from = evaluate(emulator, operation->b, copies ? 8 : size);
    struct value count = evaluate(emulator, operation->c, 8);
    uint64_t stride = emulator->slots[DIRECTION] * size, length = size;

    if (!to.known ||
        (count.known && (__builtin_mul_overflow(count.bits, size, &length) || !length)))
        return;
    uint64_t lowest = stride == size ? to.bits : to.bits + size - length;
    *access = (struct access){ ACCESS_STORE, length, lowest, unknown, unknown };
    if (!count.known || !from.known || length > LONGEST_STRING) {
        emulator->stores = overlay_store(emulator->stores, arena, lowest, length, unknown);
        return;
    }
    for (uint64_t i = 0; i < count.bits; i++)
        emulator_store(emulator, arena, to.bits + i * stride, size,
                       copies ? emulator_load(emulator, memory, from.bits + i * stride, size)
                              : from);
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
        step->taken = condition_holds(emulator->flags, operation->condition);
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
    case OP_FORGET_VECTORS:
        emulator->vectors = NULL;
        break;
    case OP_LOAD:
    case OP_LOAD_EXCLUSIVE:
        run_load(emulator, memory, arena, operation, &step->access);
        break;
    case OP_STORE ... OP_COMPARE_AND_SWAP:
        run_store(emulator, memory, arena, operation, &step->access);
        break;
    case OP_COPY:
    case OP_FILL:
        run_string(emulator, memory, arena, operation, &step->access);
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
        result = operation_result(operation, evaluate_all(emulator, operation), emulator->flags);
        set_result(emulator, arena, operation->to, result);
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
    } else {
        emulator_set(emulator, arch->stack_pointer, (struct value){ sp.bits - 8, sp.known });
        if (sp.known)
            emulator_store(emulator, arena, sp.bits - 8, 8, known(emulator->pc));
    }
    emulator->pc = target;
}

void emulator_skip_call(struct emulator *emulator, const struct arch *arch)
{
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!(arch->callee_saved >> number & 1))
            emulator_set(emulator, number, unknown);
    emulator->flags.known = 0;
    emulator->vectors = NULL;
}
