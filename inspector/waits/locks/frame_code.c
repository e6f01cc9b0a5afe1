#include "inspector/waits/locks/frame_code.h"

#include "base/strings.h"
#include "inspector/holders/code/callee.h"
#include "inspector/model/thread_view.h"
#include "unwind/symbols/symbols.h"

enum {
    /* A lock's or a runtime's function is smaller. One that is larger is the program's. */
    LONGEST_FUNCTION = 16 << 10,
    LONGEST_TEXT = 256,
    /* At -O0 the condition is read a dozen small calls away from the wait. */
    STEPS_AFTER_WAKING = 1000,
    /* A callee's frames lie this far below the waiter's at most. */
    CALLEES_STACK = 4096,
    /* The stack protector's canary is this near to the thread pointer. */
    THREAD_HEADER = 64,
};

static bool frame_bounds(const struct thread *thread, size_t index, uint64_t *start, uint64_t *end)
{
    return index < thread->stack->count &&
           space_function_bounds(thread->process->space, thread->stack->frames[index].code, start,
                                 end) &&
           *end - *start <= LONGEST_FUNCTION;
}

static bool is_constant(struct operand operand, uint32_t value)
{
    return operand.slot == REGISTER_NONE && (uint32_t)operand.offset == value;
}

bool frame_uses_constant(const struct thread *thread, size_t index, uint32_t value)
{
    const struct instruction *instruction;
    uint64_t at, end;

    if (!frame_bounds(thread, index, &at, &end))
        return false;
    for (; at < end && (instruction = code_reader_get(&thread->process->code, at));
         at += instruction->length)
        for (size_t i = 0; i < instruction->count; i++)
            if (is_constant(instruction->operations[i].a, value) ||
                is_constant(instruction->operations[i].b, value))
                return true;
    return false;
}

static bool is_text(const struct process *process, struct value address, const char *patterns)
{
    const struct mapping *mapping =
        address.known ? space_mapping_at(process->space, address.bits) : NULL;
    char text[LONGEST_TEXT];

    return mapping && !mapping->writable &&
           memory_read_string(&process->memory, address.bits, text, sizeof text) &&
           string_matches(text, patterns);
}

/* Runs the instructions in the order of their addresses, since Arm takes two to make an address. */
static bool mentions_text(struct process *process, uint64_t at, uint64_t end, const char *patterns)
{
    enum { ARGUMENTS = 4 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    const struct instruction *instruction;
    struct emulator emulator;
    struct step step;

    emulator_init(&emulator, &(struct registers){ 0 });
    for (; at < end && (instruction = code_reader_get(&process->code, at));
         at += instruction->length) {
        emulator.pc = at;
        emulator_step(&emulator, &process->code, &process->memory, &arena, &step);
        if (step.flow != FLOW_CALL)
            continue;
        for (size_t i = 0; i < ARGUMENTS; i++)
            if (is_text(process, emulator_get(&emulator, process->arch->argument_registers[i]),
                        patterns))
                return true;
        emulator_skip_call(&emulator, process->arch);
    }
    return false;
}

bool frame_mentions_text(const struct thread *thread, size_t index, const char *patterns)
{
    struct stack_table *table = &thread->process->stacks;
    uint64_t start, end;

    if (!frame_bounds(thread, index, &start, &end))
        return false;

    uint64_t question = hash_word(start, (uintptr_t)patterns);
    const bool *known = map_get(&table->answers, question);
    if (known)
        return *known;
    bool answer = mentions_text(thread->process, start, end, patterns);
    map_put(&table->arena, &table->answers, question,
            arena_copy(&table->arena, &answer, sizeof answer));
    return answer;
}

/* Enters the callee if it is in the caller's own module, where a template's parts are. */
static void take_call(struct process *process, struct emulator *emulator, struct arena *arena,
                      struct value target)
{
    const struct callee *callee = target.known ? find_callee(process, target.bits) : NULL;

    if (callee && callee->address &&
        space_module_at(process->space, callee->address) ==
            space_module_at(process->space, emulator->pc))
        emulator_enter_call(emulator, process->arch, arena, callee->address);
    else
        emulator_skip_call(emulator, process->arch);
}

/* False if it is not certain where the thread goes next. */
static bool follow(struct process *process, struct emulator *emulator, struct arena *arena,
                   const struct step *step)
{
    switch (step->flow) {
    case FLOW_NEXT:
        return true;
    case FLOW_BRANCH:
        emulator_take_branch(emulator, step, step->taken.bits);
        return step->taken.known;
    case FLOW_CALL:
        take_call(process, emulator, arena, step->target);
        return true;
    case FLOW_RETURN:
    case FLOW_INDIRECT:
        emulator->pc = step->target.bits;
        return step->target.known;
    default:
        return false;
    }
}

struct load_list loads_after_waking(struct thread *thread, size_t index)
{
    CLEANUP(thread_view_deinit) struct thread_view view = view_thread(thread);
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct process *process = thread->process;
    struct load_list loads = { 0 };
    struct emulator emulator;
    struct step step;

    if (index >= view.frames.count)
        return loads;
    const struct registers *registers = &view.frames.items[index].registers;
    uint64_t sp = registers->value[process->arch->stack_pointer];
    const struct mapping *stack = space_mapping_at(process->space, sp);

    emulator_init(&emulator, registers);
    emulator_set(&emulator, process->arch->result_register, (struct value){ 0, true });
    for (int i = 0; stack && i < STEPS_AFTER_WAKING; i++) {
        emulator_step(&emulator, &process->code, &view.memory, &arena, &step);

        uint64_t address = step.access.address;
        const struct mapping *mapping = step.access.kind == ACCESS_LOAD && step.flow == FLOW_NEXT
                                            ? space_mapping_at(process->space, address)
                                            : NULL;
        if (mapping && mapping->writable && address - registers->thread_pointer >= THREAD_HEADER)
            list_add(&process->scene->arena, &loads,
                     (struct load){ address, step.access.size,
                                    address >= sp - CALLEES_STACK && address < stack->end });
        if (!follow(process, &emulator, &arena, &step))
            break;
    }
    return loads;
}

struct load first_shared_load(const struct load_list *loads)
{
    list_each(load, loads)
        if (!load->on_own_stack)
            return *load;
    return (struct load){ 0 };
}
