#include "inspector/holders/wakers/call_sites.h"

#include "inspector/holders/wakers/library_calls.h"
#include "unwind/symbols/symbols.h"

enum { LONGEST_LOOP = 2000 /* in instructions, with all its branches */ };

/* Rust, and C with -fno-plt, make plain calls through the GOT, which x86_64 reads in the call. */
static bool calls_through_fixed_slot(struct process *process, uint64_t return_address)
{
    enum { LENGTH = 6 };
    const struct instruction *call = code_reader_get(&process->code, return_address - LENGTH);

    if (!call || call->length != LENGTH || !call->count ||
        call->operations[call->count - 1].kind != OP_CALL)
        return false;
    for (unsigned i = 0; i < call->count; i++)
        if (call->operations[i].kind == OP_LOAD)
            return call->operations[i].a.slot == REGISTER_NONE;
    return false;
}

static bool calls_through_pointer(struct process *process, const struct stack_frame *frame)
{
    uint64_t target;

    return frame->code != frame->pc && !calls_through_fixed_slot(process, frame->pc) &&
           process->arch->follows_call(&process->memory, frame->pc, &target) && !target;
}

bool is_task_site(struct process *process, const struct stack *stack, size_t index)
{
    /* Neither libc's start of a thread nor a call into libc is the start of a task. */
    return index && !is_runtime_code(process, stack->frames[index].code) &&
           !is_runtime_code(process, stack->frames[index - 1].code) &&
           calls_through_pointer(process, &stack->frames[index]);
}

bool may_be_in_loop(struct process *process, const struct stack_frame *frame)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct LIST_OF(uint64_t) pending = { 0 };
    struct map seen = { 0 };
    uint64_t start, end;

    if (is_runtime_code(process, frame->code) ||
        !space_function_bounds(process->space, frame->code, &start, &end))
        return false;
    list_add(&arena, &pending, frame->pc);
    for (size_t i = 0; i < pending.count && seen.count < LONGEST_LOOP; i++) {
        uint64_t pc = pending.items[i];
        if (pc < start || pc >= end || map_get(&seen, pc))
            continue;
        const struct instruction *instruction = code_reader_get(&process->code, pc);
        if (!instruction)
            continue;
        if (pc + instruction->length == frame->pc)
            return true;
        map_put(&arena, &seen, pc, instruction);

        struct operation last = { .kind = OP_FORGET };
        if (instruction->count)
            last = instruction->operations[instruction->count - 1];
        if (last.kind >= OP_JUMP && last.kind <= OP_JUMP_NONZERO) {
            /* A switch's table is not read: its cases are taken to follow it. */
            list_add(&arena, &pending,
                     last.a.slot == REGISTER_NONE ? (uint64_t)last.a.offset
                                                  : pc + instruction->length);
        }
        if (last.kind != OP_RETURN && last.kind != OP_TRAP &&
            (last.kind != OP_JUMP || last.condition != IF_ALWAYS))
            list_add(&arena, &pending, pc + instruction->length);
    }
    return false;
}
