#include "inspector/holders/code/callee.h"

#include "base/strings.h"
#include "unwind/symbols/symbols.h"

/* In instructions. */
enum {
    LONGEST_STUB = 6,     /* aarch64's PLT entry has 4, and 2 more with BTI and PAC */
    LONGEST_SCAN = 200,   /* a function with no exit this early is taken to return */
    LONGEST_WRAPPER = 24, /* syscall() only shifts its seven arguments before the instruction */
};

/*
 * A PLT stub is a jump through the GOT, whose entry may not be bound yet. A function that stores
 * something or sets an argument before it goes there is more than that.
 */
static bool is_import_stub(struct process *process, uint64_t address, struct symbol *ret)
{
    const struct arch *arch = process->arch;
    const struct value mark = { 0x5ca11, true };
    struct emulator emulator;
    struct step step = { .flow = FLOW_NEXT };

    emulator_init(&emulator, &(struct registers){ .pc = address });
    for (size_t i = 0; i < COUNT_OF(arch->argument_registers); i++)
        emulator_set(&emulator, arch->argument_registers[i], mark);
    for (int i = 0; i < LONGEST_STUB && step.flow == FLOW_NEXT; i++) {
        emulator_step(&emulator, &process->code, &process->memory, &process->scene->arena, &step);
        if (step.access.kind >= ACCESS_STORE)
            return false;
    }
    for (size_t i = 0; i < COUNT_OF(arch->argument_registers); i++) {
        struct value argument = emulator_get(&emulator, arch->argument_registers[i]);
        if (!argument.known || argument.bits != mark.bits)
            return false;
    }
    return step.flow == FLOW_INDIRECT && emulator.last_load &&
           space_import_at(process->space, emulator.last_load, ret);
}

/* Of the function at `address`, and of those that it calls, down to `depth` more levels. */
static uint32_t untouched_registers(struct process *process, uint64_t address, int depth)
{
    uint32_t untouched = UINT32_MAX;
    uint64_t start, end;

    if (depth < 0 || !space_function_bounds(process->space, address, &start, &end))
        return 0;
    for (uint64_t pc = start, count = 0; pc < end && untouched; count++) {
        const struct instruction *instruction = code_reader_get(&process->code, pc);
        if (!instruction || count == LONGEST_SCAN)
            return 0;
        for (unsigned i = 0; i < instruction->count; i++) {
            const struct operation *operation = &instruction->operations[i];
            bool jumps = operation->kind >= OP_JUMP && operation->kind <= OP_CALL;
            uint64_t target = operation->a.offset;
            unsigned written =
                operation->kind == OP_SYSTEM_CALL ? process->arch->result_register : operation->to;
            if (written < REGISTER_COUNT)
                untouched &= ~(UINT32_C(1) << written);
            if (jumps && operation->a.slot != REGISTER_NONE)
                return 0;
            if (jumps && (target < start || target >= end))
                untouched &= untouched_registers(process, target, depth - 1);
        }
        pc += instruction->length;
    }
    return untouched;
}

static bool leaves_function(const struct instruction *instruction, const struct callee *callee)
{
    if (!instruction->count)
        return false;

    const struct operation *last = &instruction->operations[instruction->count - 1];
    uint64_t target = last->a.offset;
    if (last->kind < OP_JUMP || last->kind > OP_JUMP_NONZERO)
        return last->kind == OP_RETURN;
    return last->a.slot != REGISTER_NONE || target < callee->start || target >= callee->end;
}

/* Compilers put unrelated code after a call that cannot return, often an unlock for unwinding. */
static bool can_return(struct process *process, const struct callee *callee)
{
    uint64_t pc = callee->start;

    if (string_matches(callee->name,
                       "abort exit _exit __assert_fail __stack_chk_fail _Unwind_Resume "
                       "__cxa_throw __cxa_rethrow std::__throw_* std::terminate* "
                       "pthread_exit *longjmp*"))
        return false;
    for (int i = 0; callee->start && pc < callee->end; i++) {
        const struct instruction *instruction = code_reader_get(&process->code, pc);
        if (!instruction || i == LONGEST_SCAN || leaves_function(instruction, callee))
            return true;
        pc += instruction->length;
    }
    return !callee->start;
}

const struct callee *find_callee(struct process *process, uint64_t address)
{
    struct callee *callee = map_get(&process->callees, address);
    struct symbol symbol;

    if (callee)
        return callee;
    callee = arena_new(&process->callees_arena, struct callee);
    callee->address = address;
    if (is_import_stub(process, address, &symbol)) {
        callee->address = symbol.address;
        callee->name = symbol.name;
    } else if (space_symbol_at(process->space, address, &symbol)) {
        callee->name = symbol.name;
    }
    if (!space_function_bounds(process->space, callee->address, &callee->start, &callee->end)) {
        callee->start = 0;
        callee->end = UINT64_MAX;
    }
    callee->untouched_known = callee->address != address;
    callee->returns = can_return(process, callee);
    map_put(&process->callees_arena, &process->callees, address, callee);
    return callee;
}

uint32_t callee_untouched(struct process *process, const struct callee *callee)
{
    if (callee->untouched_known)
        return callee->untouched;

    struct callee *known = map_get(&process->callees, callee->address);
    known->untouched = untouched_registers(process, callee->address, 1);
    known->untouched_known = true;
    return known->untouched;
}

bool is_generic_system_call(struct process *process, uint64_t pc)
{
    const struct value mark = { 0x5ca11, true };
    struct step step = { .flow = FLOW_NEXT };
    struct emulator emulator;
    struct symbol symbol;
    uint64_t start, end;

    if (space_symbol_at(process->space, pc, &symbol))
        return string_is(symbol.name, "syscall");
    if (!space_function_bounds(process->space, pc, &start, &end))
        return false;
    emulator_init(&emulator, &(struct registers){ .pc = start });
    emulator_set(&emulator, process->arch->argument_registers[0], mark);
    for (int i = 0; i < LONGEST_WRAPPER && step.flow == FLOW_NEXT; i++)
        emulator_step(&emulator, &process->code, &process->memory, &process->scene->arena, &step);
    return step.flow == FLOW_SYSTEM_CALL && step.target.known && step.target.bits == mark.bits;
}
