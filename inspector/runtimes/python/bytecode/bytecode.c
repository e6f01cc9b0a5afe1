#include "inspector/runtimes/python/bytecode/bytecode.h"

#include "inspector/runtimes/python/bytecode/memo.h"

/* A function of several thousand lines. It bounds the time and memory of each analysis. */
enum { LARGEST_DECODED = 128 * 1024 };

static struct python_opcode opcode_at(const struct python *python,
                                      const struct python_bytecode *bytecode, size_t offset)
{
    if (bytecode->bytes && offset < bytecode->code->size && offset + 1 < bytecode->code->size)
        for (const struct python_opcodes *table = python_opcode_tables; table->minor; table++)
            if (table->minor == (unsigned)python->layout->minor)
                return table->of[bytecode->bytes[offset]];
    return (struct python_opcode){ .operation = PY_HIDDEN };
}

struct python_bytecode *python_bytecode(struct python *python, const struct python_code *code)
{
    struct python_bytecode *bytecode = python_recall(python, python_opcode_tables, code->address);

    if (bytecode)
        return bytecode;
    bytecode = arena_new(python->arena, struct python_bytecode);
    bytecode->code = code;
    bytecode->bytes = python_code_bytes(python, code);
    bytecode->handlers = python_code_handlers(python, code);
    python_remember(python, python_opcode_tables, code->address, bytecode);
    return bytecode;
}

enum python_operation python_operation_at(const struct python *python,
                                          const struct python_bytecode *bytecode, size_t offset)
{
    return opcode_at(python, bytecode, offset).operation;
}

const struct python_handler *python_handler_at(const struct python_bytecode *bytecode,
                                               size_t offset)
{
    size_t low = 0, high = bytecode->handlers.count;

    while (low < high) {
        const struct python_handler *middle = &bytecode->handlers.items[(low + high) / 2];
        if (offset < middle->start)
            high = (low + high) / 2;
        else if (offset >= middle->end)
            low = (low + high) / 2 + 1;
        else
            return middle;
    }
    return NULL;
}

int python_instruction_at(const struct python_bytecode *bytecode, size_t offset)
{
    const struct python_instruction *items = bytecode->instructions.items;
    size_t low = 0, high = bytecode->instructions.count;

    if (!high || offset >= bytecode->code->size)
        return NO_INSTRUCTION;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        if (items[middle].offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return (int)low;
}

bool python_falls_through(const struct python_instruction *instruction)
{
    return instruction->operation != PY_JUMP && instruction->operation != PY_RETURN &&
           instruction->operation != PY_RAISE;
}

/* Undoes what differs between versions in an instruction's argument. */
static void normalise(const struct python *python, const struct python_bytecode *bytecode,
                      struct python_instruction *instruction)
{
    int minor = python->layout->minor;

    switch (instruction->operation) {
    case PY_LOAD_CELL:
        instruction->operation = PY_LOAD_LOCAL;
        instruction->argument += bytecode->first_cell;
        break;
    case PY_LOAD_GLOBAL:
        instruction->argument >>= minor >= 11;
        break;
    /* At the top of a module, the locals are the globals. */
    case PY_LOAD_NAME:
        instruction->operation = PY_LOAD_GLOBAL;
        break;
    case PY_LOAD_ATTRIBUTE:
        if (minor >= 12 && instruction->argument & 1)
            instruction->operation = PY_LOAD_METHOD;
        instruction->argument >>= minor >= 12;
        break;
    default:
        break;
    }
}

/* The second of a pair gets the offset of the opcode's argument, so that jumps find the first. */
static void add_instruction(struct python *python, struct python_bytecode *bytecode,
                            struct python_instruction instruction)
{
    enum python_operation pair = instruction.operation;

    if (pair == PY_LOAD_LOAD || pair == PY_STORE_LOAD || pair == PY_STORE_STORE) {
        struct python_instruction first = instruction;
        first.operation = pair == PY_LOAD_LOAD ? PY_LOAD_LOCAL : PY_STORE_LOCAL;
        first.argument >>= 4;
        list_add(python->arena, &bytecode->instructions, first);
        instruction.operation = pair == PY_STORE_STORE ? PY_STORE_LOCAL : PY_LOAD_LOCAL;
        instruction.argument &= 15;
        instruction.offset++;
    }
    normalise(python, bytecode, &instruction);
    list_add(python->arena, &bytecode->instructions, instruction);
}

/* Leaves byte offsets in `target`. */
static bool read_instructions(struct python *python, struct python_bytecode *bytecode)
{
    int64_t unit = python->layout->minor >= 10 ? 2 : 1, size = (int64_t)bytecode->code->size;
    uint32_t argument = 0;

    for (int64_t start = 0, at = 0; at < size;) {
        struct python_opcode opcode = opcode_at(python, bytecode, at);
        if (opcode.operation == PY_HIDDEN)
            return false;
        argument = argument << 8 | bytecode->bytes[at + 1];
        at += 2 + 2 * opcode.caches;
        if (opcode.operation == PY_EXTEND)
            continue;

        int64_t distance = unit * argument;
        int64_t target = opcode.jump == JUMPS_ABSOLUTE  ? distance
                         : opcode.jump == JUMPS_FORWARD ? at + distance
                                                        : at - distance;
        if (opcode.jump && (target < 0 || target >= size))
            return false;
        add_instruction(
            python, bytecode,
            (struct python_instruction){ .operation = opcode.operation,
                                         .argument = argument,
                                         .offset = start,
                                         .target = opcode.jump ? (int)target : NO_INSTRUCTION,
                                         .handler = NO_INSTRUCTION });
        start = at;
        argument = 0;
    }
    return bytecode->instructions.count;
}

/* Up to 3.10 there is no table. Each instruction is in the same blocks however it is reached. */
static void find_block_handlers(struct python *python, struct python_bytecode *bytecode)
{
    struct visit {
        int index, block; /* `block` is the index of the PY_OPEN_BLOCK */
    };
    struct python_instruction *items = bytecode->instructions.items;
    int count = (int)bytecode->instructions.count;
    int *blocks = arena_array(python->arena, count, int);
    bool *seen = arena_array(python->arena, count, bool);
    struct LIST_OF(struct visit) pending = { 0 };

    list_add(python->arena, &pending, (struct visit){ 0, NO_INSTRUCTION });
    while (pending.count) {
        struct visit visit = pending.items[--pending.count];
        if (visit.index >= count || seen[visit.index])
            continue;
        struct python_instruction *instruction = &items[visit.index];
        seen[visit.index] = true;
        blocks[visit.index] = visit.block;
        if (visit.block != NO_INSTRUCTION)
            instruction->handler = items[visit.block].target;
        if (instruction->target != NO_INSTRUCTION)
            list_add(python->arena, &pending, (struct visit){ instruction->target, visit.block });
        if (instruction->operation == PY_OPEN_BLOCK)
            visit.block = visit.index;
        else if (instruction->operation == PY_CLOSE_BLOCK && visit.block != NO_INSTRUCTION)
            visit.block = blocks[visit.block];
        if (python_falls_through(instruction))
            list_add(python->arena, &pending, (struct visit){ visit.index + 1, visit.block });
    }
}

bool python_decode(struct python *python, struct python_bytecode *bytecode)
{
    if (bytecode->decoded)
        return bytecode->instructions.count;
    bytecode->decoded = true;
    bytecode->names = python_code_names(python, bytecode->code);
    bytecode->local_names = python_code_local_names(python, bytecode->code);
    if (python->layout->minor <= 10)
        bytecode->first_cell =
            python_elements(python, python_word(python, bytecode->code->address +
                                                            python->layout->code_local_names))
                .count;
    if (bytecode->code->size > LARGEST_DECODED || !read_instructions(python, bytecode)) {
        bytecode->instructions.count = 0;
        return false;
    }
    list_each(instruction, &bytecode->instructions) {
        const struct python_handler *handler = python_handler_at(bytecode, instruction->offset);
        if (instruction->target != NO_INSTRUCTION)
            instruction->target = python_instruction_at(bytecode, instruction->target);
        if (handler)
            instruction->handler = python_instruction_at(bytecode, handler->target);
    }
    if (python->layout->minor <= 10)
        find_block_handlers(python, bytecode);
    return true;
}
