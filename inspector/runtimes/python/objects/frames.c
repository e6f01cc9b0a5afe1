#include "inspector/runtimes/python/objects/frames.h"

#include "base/strings.h"

/* Of frame_owner. The others are the evaluator's own frames, which stand for no code. */
enum { OWNED_BY_GENERATOR = 1, LAST_OWNER_OF_CODE = 2 };

struct python_objects python_interpreters(struct python *python)
{
    enum { MOST_INTERPRETERS = 256 };
    const struct python_layout *layout = python->layout;
    struct python_objects interpreters = { 0 };

    for (uint64_t at = python_word(python, python->runtime + layout->runtime_interpreters);
         at && interpreters.count < MOST_INTERPRETERS;
         at = python_word(python, at + layout->interpreter_next))
        list_add(python->arena, &interpreters, at);
    return interpreters;
}

uint64_t python_module(struct python *python, uint64_t interpreter, const char *name)
{
    return python_dict_get(
        python, python_word(python, interpreter + python->layout->interpreter_modules), name);
}

struct python_threads python_threads(struct python *python)
{
    enum { MOST_THREADS = 1 << 17 };
    const struct python_layout *layout = python->layout;
    struct python_objects interpreters = python_interpreters(python);
    struct python_threads threads = { 0 };

    list_each(interpreter, &interpreters)
        for (uint64_t at = python_word(python, *interpreter + layout->interpreter_threads);
             at && threads.count < MOST_THREADS &&
             python_word(python, at + layout->thread_interpreter) == *interpreter;
             at = python_word(python, at + layout->thread_next))
            list_add(python->arena, &threads,
                     (struct python_thread){
                         .address = at,
                         .interpreter = *interpreter,
                         .pthread = python_word(python, at + layout->thread_pthread),
                         .inner_tid =
                             layout->thread_tid ? python_word(python, at + layout->thread_tid) : 0,
                     });
    return threads;
}

/* From 3.14 the low bits say how the reference is counted, or that it is a small number. */
static uint64_t read_reference(const struct python *python, uint64_t address)
{
    enum { TAG_MASK = 3, TAG_NUMBER = 3 };
    uint64_t word = python_word(python, address);

    return (word & TAG_MASK) == TAG_NUMBER ? 0 : word & ~(uint64_t)TAG_MASK;
}

/* Negative if the frame has not started. */
static int64_t instruction_offset(struct python *python, uint64_t frame,
                                  const struct python_code *code)
{
    const struct python_layout *layout = python->layout;
    uint64_t field = frame + layout->frame_instruction, start = code->instructions;

    if (layout->minor < 11)
        return python_signed(python, field, 4) * (layout->minor == 9 ? 1 : 2);

    uint64_t copy = layout->frame_copy ? python_signed(python, frame + layout->frame_copy, 4) : 0;
    if (copy)
        start = python_word(python, python_word(python, code->address + layout->code_copies) +
                                        8 * (1 + copy));
    return (int64_t)(python_word(python, field) - start);
}

static bool read_frame(struct python *python, uint64_t address, struct python_frame *ret)
{
    const struct python_layout *layout = python->layout;
    const struct python_code *code =
        python_code(python, read_reference(python, address + layout->frame_code));

    if (!code)
        return false;
    int64_t offset = instruction_offset(python, address, code);
    *ret = (struct python_frame){
        .address = address,
        .code = code,
        .offset = offset < 0 ? 0 : offset,
        .globals = python_word(python, address + layout->frame_globals),
        .is_entry =
            layout->minor < 11 ||
            (layout->frame_is_entry && python_signed(python, address + layout->frame_is_entry, 1)),
    };
    return offset >= -2 && ret->offset < code->size;
}

static int frame_owner(const struct python *python, uint64_t frame)
{
    int field = python->layout->frame_owner;

    return field ? (int)python_signed(python, frame + field, 1) : 0;
}

/* Tracebacks leave out a frame that is still being set up, and the one that follows __init__. */
static bool is_incomplete(const struct python *python, const struct python_frame *frame)
{
    int field = python->layout->code_first_traceable;

    return field && frame_owner(python, frame->address) != OWNED_BY_GENERATOR &&
           (int64_t)frame->offset < 2 * python_signed(python, frame->code->address + field, 4);
}

static void mark_entry(struct python_frames *frames, uint64_t native_stack)
{
    struct python_frame *last = frames->count ? &frames->items[frames->count - 1] : NULL;

    if (last && !last->native_stack) {
        last->is_entry = true;
        last->native_stack = native_stack;
    }
}

struct python_frames python_thread_frames(struct python *python, const struct python_thread *thread)
{
    /* Twice the default limit on recursion. A frame takes about eight reads. */
    enum { MOST_FRAMES = 2000, FRAME_COST = 8 };
    const struct python_layout *layout = python->layout;
    struct python_frames frames = { 0 };
    struct python_frame frame;
    uint64_t evaluator = layout->thread_evaluator
                             ? python_word(python, thread->address + layout->thread_evaluator)
                             : 0;
    uint64_t at = python_word(python, layout->thread_frame ? thread->address + layout->thread_frame
                                                           : evaluator + layout->evaluator_frame);

    for (int i = 0; at && i < MOST_FRAMES && python_spend(python, FRAME_COST);
         i++, at = python_word(python, at + layout->frame_previous)) {
        if (frame_owner(python, at) > LAST_OWNER_OF_CODE) {
            mark_entry(&frames, at);
            continue;
        }
        if (!read_frame(python, at, &frame))
            break;
        if (!is_incomplete(python, &frame))
            list_add(python->arena, &frames, frame);
        if (frame.is_entry && evaluator) {
            mark_entry(&frames, evaluator);
            evaluator = python_word(python, evaluator + layout->evaluator_previous);
        }
    }
    return frames;
}

/* CPython's frame states, as far as they are the same in every version. */
enum { STATE_SUSPENDED = -1, STATE_EXECUTING = 0, STATE_FINISHED = 1 };

static uint64_t frame_of_generator(const struct python *python, uint64_t generator)
{
    uint64_t field = generator + python->layout->generator_frame;

    return python->layout->minor >= 11 ? field : python_word(python, field);
}

static int generator_state(struct python *python, uint64_t generator)
{
    const struct python_layout *layout = python->layout;
    uint64_t frame = frame_of_generator(python, generator);

    if (!frame || !python_is(python, generator, "generator coroutine async_generator"))
        return STATE_FINISHED;
    if (layout->minor >= 11)
        return (int)python_signed(python, generator + layout->generator_state, 1);

    int state = (int)python_signed(python, frame + layout->frame_state, 1);
    return layout->minor == 10 ? state : state ? STATE_EXECUTING : STATE_SUSPENDED;
}

bool python_generator_frame(struct python *python, uint64_t generator, struct python_frame *ret)
{
    return generator_state(python, generator) < STATE_FINISHED &&
           read_frame(python, frame_of_generator(python, generator), ret);
}

bool python_generator_is_running(struct python *python, uint64_t generator)
{
    return generator_state(python, generator) == STATE_EXECUTING;
}

/* From 3.13 the state tells an await from a plain yield. Before, the next instruction does. */
static bool is_delegating(const struct python *python, const struct python_frame *frame)
{
    enum { YIELD_FROM = 72, RESUME_AFTER_YIELD_FROM = 2 };
    uint64_t next = frame->code->instructions + frame->offset + 2;

    if (python->layout->minor < 11)
        return python_signed(python, next, 1) == YIELD_FROM;
    return python->layout->minor >= 13 ||
           python_signed(python, next + 1, 1) >= RESUME_AFTER_YIELD_FROM;
}

/* It is saved only while the frame is suspended. */
static uint64_t stack_depth(const struct python *python, const struct python_frame *frame)
{
    const struct python_layout *layout = python->layout;
    uint64_t field = frame->address + layout->frame_top;

    if (layout->minor == 10)
        return python_signed(python, field, 4);
    if (layout->minor >= 11 && layout->minor <= 13)
        return python_signed(python, field, 4) - frame->code->local_count;
    return (python_word(python, field) - frame->address - layout->frame_slots) / 8 -
           frame->code->local_count;
}

uint64_t python_generator_awaits(struct python *python, uint64_t generator)
{
    struct python_frame frame;

    return generator_state(python, generator) == STATE_SUSPENDED &&
                   python_generator_frame(python, generator, &frame) &&
                   is_delegating(python, &frame)
               ? python_frame_stack(python, &frame, stack_depth(python, &frame) - 1)
               : 0;
}

int python_frame_line(struct python *python, const struct python_frame *frame)
{
    return python_code_line(python, frame->code, frame->offset);
}

static uint64_t read_slot(const struct python *python, const struct python_frame *frame,
                          size_t index)
{
    return read_reference(python, frame->address + python->layout->frame_slots + 8 * index);
}

uint64_t python_frame_slot(struct python *python, const struct python_frame *frame, size_t index)
{
    uint64_t value = index < frame->code->local_count ? read_slot(python, frame, index) : 0;

    return string_is(python_type_name(python, value), "cell")
               ? python_word(python, value + python->layout->cell_contents)
               : value;
}

struct python_items python_frame_locals(struct python *python, const struct python_frame *frame)
{
    struct string_list names = python_code_local_names(python, frame->code);
    struct python_items locals = { 0 };

    for (size_t i = 0; i < names.count; i++) {
        uint64_t value = python_frame_slot(python, frame, i);
        if (value)
            list_add(python->arena, &locals, (struct python_item){ names.items[i], 0, value });
    }
    return locals;
}

uint64_t python_frame_local(struct python *python, const struct python_frame *frame,
                            const char *name)
{
    struct string_list names = python_code_local_names(python, frame->code);
    uint64_t value = 0;

    /* Up to 3.10, an argument that is also a cell has two slots, and the first is empty. */
    for (size_t i = 0; !value && i < names.count; i++)
        if (string_is(names.items[i], name))
            value = python_frame_slot(python, frame, i);
    return value;
}

uint64_t python_frame_stack(struct python *python, const struct python_frame *frame, size_t index)
{
    return index < frame->code->stack_size
               ? read_slot(python, frame, frame->code->local_count + index)
               : 0;
}

struct python_blocks python_frame_blocks(struct python *python, const struct python_frame *frame)
{
    enum { MOST_BLOCKS = 20 }; /* CO_MAXBLOCKS */
    const struct python_layout *layout = python->layout;
    struct python_blocks blocks = { 0 };
    struct {
        int32_t opcode;
        uint32_t handler, depth;
    } block;
    int64_t count = layout->frame_blocks
                        ? python_signed(python, frame->address + layout->frame_block_count, 4)
                        : 0;

    for (int i = 0;
         i < count && i < MOST_BLOCKS &&
         memory_read(python->memory, frame->address + layout->frame_blocks + i * sizeof block,
                     &block, sizeof block);
         i++)
        list_add(python->arena, &blocks,
                 (struct python_block){ block.opcode,
                                        (size_t)block.handler * (layout->minor == 9 ? 1 : 2),
                                        block.depth });
    return blocks;
}
