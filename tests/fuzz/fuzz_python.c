/*
 * CPython's heap, under the layout that the first byte chooses. Random words would point nowhere,
 * so each byte of the input stands for a word: a type, a small number, or a pointer to a word near
 * it. It is also mapped as it is, to serve as instructions.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "inspector/runtimes/python/asyncio/private.h"
#include "inspector/runtimes/python/bytecode/flow.h"
#include "inspector/runtimes/python/bytecode/with_blocks.h"
#include "tests/fuzz/fuzz.h"

enum { BASE = 0x10000, TYPE_WORDS = 128, NAME_WORD = 120, MOST_WORDS = 1024 };
enum { INSTRUCTIONS = 0x1000, MOST_OBJECTS = 16, BUDGET = 2048 };

static const struct {
    const char *name;
    int flag; /* its bit of tp_flags */
} types[] = {
    { "type", 31 },
    { "int", 24 },
    { "list", 25 },
    { "tuple", 26 },
    { "bytes", 27 },
    { "str", 28 },
    { "dict", 29 },
    { "code", 0 },
    { "coroutine", 0 },
    { "set", 0 },
    { "collections.deque", 0 },
    { "cell", 0 },
    { "method", 0 },
    { "Managed", 4 },
    { "_asyncio.Task", 0 },
    { "weakref", 0 },
};

enum { FIRST_WORD = COUNT_OF(types) * TYPE_WORDS };

static uint64_t heap[FIRST_WORD + MOST_WORDS];
static uint8_t instructions[256];

static uint64_t address_of(size_t word)
{
    return BASE + 8 * word;
}

static bool read_heap(void *context, uint64_t address, void *buffer, size_t size)
{
    (void)context;
    if (address == INSTRUCTIONS && size <= sizeof instructions) {
        memcpy(buffer, instructions, size);
        return true;
    }
    if (address < BASE || address + size > BASE + sizeof heap)
        return false;
    memcpy(buffer, (const char *)heap + (address - BASE), size);
    return true;
}

static uint64_t word_for(uint8_t byte, size_t index)
{
    if (byte < 96)
        return address_of(byte % COUNT_OF(types) * TYPE_WORDS);
    return byte < 160 ? (uint64_t)(byte - 98) : address_of(index + byte - 192);
}

static void fill_heap(const struct python_layout *layout, const uint8_t *data, size_t size)
{
    for (size_t i = 0; i < COUNT_OF(heap); i++)
        heap[i] = word_for(data[(i + size - FIRST_WORD % size) % size], i);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        uint64_t *type = heap + i * TYPE_WORDS;
        type[layout->object_type / 8] = BASE;
        type[layout->type_base / 8] = 0;
        type[layout->type_flags / 8] = UINT64_C(1) << types[i].flag | 1 << 2;
        type[layout->type_name / 8] = address_of(i * TYPE_WORDS + NAME_WORD);
        memcpy(type + NAME_WORD, types[i].name, strlen(types[i].name) + 1);
    }
}

static void read_frame(struct python *python, const struct python_frame *frame)
{
    if (frame->offset >= frame->code->size || python_frame_line(python, frame) < 0)
        abort();
    python_frame_locals(python, frame);
    python_frame_blocks(python, frame);
    python_frame_stack(python, frame, 1);
}

/* Few objects pass for code, so a bytes object also serves as the line table of a made-up one. */
static void read_code(struct python *python, uint64_t object)
{
    struct python_code made_up = { .address = object, .size = 64, .stack_size = 4 };
    const struct python_code *code = python_code(python, object) ?: &made_up;

    made_up.line_table = python_bytes(python, object, &made_up.line_table_size);
    if (!code->line_table || !code->size)
        return;
    read_frame(python, &(struct python_frame){ object, code, .offset = code->size - 1 });
    python_code_bytes(python, code);

    struct python_handlers handlers = python_code_handlers(python, code);
    list_each(handler, &handlers)
        if (handler->start > handler->end || handler->end > code->size)
            abort();
}

static void follow_bytecode(struct python *python, const uint8_t *data, size_t size)
{
    struct python_code code = { .address = address_of(FIRST_WORD),
                                .instructions = INSTRUCTIONS,
                                .size = MIN(size, sizeof instructions) & ~1U,
                                .local_count = 4,
                                .stack_size = 4 };
    struct python_frame frame = { code.address, &code, .offset = code.size / 2 };
    struct python_lock_calls lock_calls = { 0 };

    if (!code.size)
        return;
    memcpy(instructions, data, code.size);

    struct python_bytecode *bytecode = python_bytecode(python, &code);
    const struct python_calls *calls = python_calls_named(python, bytecode, "*");
    int here = python_instruction_at(bytecode, frame.offset);
    list_each(call, calls) {
        python_evaluate_callee(python, bytecode, call, &(struct python_scope){ .frame = &frame });
        python_evaluate_callee(python, bytecode, call,
                               &(struct python_scope){ .function = code.address });
        list_add(python->arena, &lock_calls,
                 (struct python_lock_call){ call, call->at % 2, call->has_arguments });
    }
    python_with_blocks(python, &frame);
    python_reachable(bytecode, here, python->arena);
    python_lock_states(bytecode, &lock_calls, 0, LOCK_UNTOUCHED, here);
    python_may_keep_lock(bytecode, &lock_calls, here);
}

static void read_object(struct python *python, uint64_t object)
{
    struct python_frames frames =
        python_thread_frames(python, &(struct python_thread){ .address = object });
    struct async_task task;
    uint64_t number;

    python_string(python, object);
    python_int(python, object, &number);
    python_elements(python, object);
    python_dict_get(python, object, "a");
    python_attribute(python, object, "a");
    python_method_self(python, object);
    python_referent(python, object);
    python_generator_awaits(python, object);
    read_code(python, object);
    list_each(frame, &frames)
        read_frame(python, frame);
    if (read_task(python, object, &task, &number))
        find_awaited(python, &task);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;

    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct python python = { .layout = &python_layouts[data[0] % python_layout_count],
                             .memory = &(struct memory){ .read = read_heap },
                             .arena = &arena,
                             .runtime = address_of(FIRST_WORD),
                             .type_type = BASE,
                             .budget = BUDGET };
    fill_heap(python.layout, data + 1, size - 1);
    follow_bytecode(&python, data + 1, size - 1);
    python_threads(&python);
    for (size_t word = 0; word < MIN(size, MOST_OBJECTS); word++) {
        python.budget = BUDGET;
        read_object(&python, address_of(FIRST_WORD + word));
    }
    return 0;
}
