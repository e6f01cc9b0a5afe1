/*
 * The value stack has stale entries, and the manager that is only being entered. So we go by the
 * exception handlers: that of a `with` says how deep in the stack its __exit__ is.
 */
#include "inspector/runtimes/python/bytecode/with_blocks.h"

#include "inspector/runtimes/python/bytecode/bytecode.h"

/* The compiler allows about 20 nested blocks, and each has up to three handlers. */
enum { MOST_HANDLERS = 128 };

/* From 3.11 a handler starts with PUSH_EXC_INFO, which a tracer may have replaced. */
static bool is_with_handler(const struct python *python, const struct python_bytecode *bytecode,
                            size_t target)
{
    return python_operation_at(python, bytecode, target + (python->layout->minor >= 11 ? 2 : 0)) ==
           PY_WITH_HANDLER;
}

/* Where the first code that has this handler starts; 0 if there is none. */
static size_t find_body(struct python *python, struct python_bytecode *bytecode, size_t target)
{
    list_each(handler, &bytecode->handlers)
        if (handler->target == target)
            return handler->start;
    if (python->layout->minor >= 11 || !python_decode(python, bytecode))
        return 0;

    int handler = python_instruction_at(bytecode, target);
    for (size_t i = 0; i + 1 < bytecode->instructions.count; i++)
        if (bytecode->instructions.items[i].operation == PY_OPEN_BLOCK &&
            bytecode->instructions.items[i].target == handler)
            return bytecode->instructions.items[i + 1].offset;
    return 0;
}

/* From 3.14 the stack has the function and then the manager, or else a bound method and a null. */
static uint64_t find_manager(struct python *python, const struct python_frame *frame, size_t depth)
{
    uint64_t top = python_frame_stack(python, frame, depth - 1);

    if (python->layout->minor < 14)
        return python_method_self(python, top);
    return top ?: python_method_self(python, python_frame_stack(python, frame, depth - 2));
}

static void add_if_with(struct python *python, const struct python_frame *frame, size_t target,
                        size_t depth, struct python_withs *ret)
{
    struct python_bytecode *bytecode = python_bytecode(python, frame->code);

    if (!depth || !is_with_handler(python, bytecode, target))
        return;

    size_t body = find_body(python, bytecode, target);
    uint64_t manager = find_manager(python, frame, depth);
    if (manager && body >= 2)
        list_add(
            python->arena, ret,
            (struct python_with){ manager, python_code_line(python, frame->code, body - 2), body });
}

struct python_withs python_with_blocks(struct python *python, const struct python_frame *frame)
{
    const struct python_bytecode *bytecode = python_bytecode(python, frame->code);
    const struct python_handler *handler = python_handler_at(bytecode, frame->offset);
    struct python_blocks blocks = python_frame_blocks(python, frame);
    struct python_withs withs = { 0 };

    for (size_t i = blocks.count; i-- > 0;)
        add_if_with(python, frame, blocks.items[i].handler, blocks.items[i].depth, &withs);
    for (int i = 0; handler && i < MOST_HANDLERS; i++) {
        add_if_with(python, frame, handler->target, handler->depth, &withs);
        handler = python_handler_at(bytecode, handler->target);
    }
    return withs;
}

bool python_is_entering_with(struct python *python, const struct python_frame *frame)
{
    /* From 3.14 __enter__ is called by an ordinary CALL, which has three caches. */
    size_t next = frame->offset + (python->layout->minor >= 14 ? 8 : 2);
    struct python_bytecode *bytecode = python_bytecode(python, frame->code);

    if (python->layout->minor >= 11) {
        const struct python_handler *handler = python_handler_at(bytecode, next);
        return handler && is_with_handler(python, bytecode, handler->target) &&
               find_body(python, bytecode, handler->target) == next;
    }

    python_decode(python, bytecode);
    int index = python_instruction_at(bytecode, frame->offset);
    if (index == NO_INSTRUCTION)
        return false;
    const struct python_instruction *items = bytecode->instructions.items;
    return items[index].operation == PY_OPEN_BLOCK && items[index].target != NO_INSTRUCTION &&
           is_with_handler(python, bytecode, items[items[index].target].offset);
}
