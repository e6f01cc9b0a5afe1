/* Steppers for code that has no unwind tables, or whose tables need a register that is unknown. */
#include "unwind/stack/stepper.h"
#include "unwind/symbols/symbols.h"

bool is_return_address(const struct unwinder *unwinder, uint64_t address, uint64_t *target_ret)
{
    return space_has_code_at(unwinder->space, address - 1) &&
           unwinder->arch->follows_call(unwinder->memory, address, target_ret);
}

bool is_planted(const struct unwinder *unwinder, uint64_t pc)
{
    uint64_t start, end;

    return !is_return_address(unwinder, pc, &start) &&
           space_function_bounds(unwinder->space, pc, &start, &end) && start == pc;
}

static bool is_signal_return(const struct unwinder *unwinder, struct registers registers)
{
    return space_has_code_at(unwinder->space, registers.pc) &&
           unwinder->arch->step_signal_frame(unwinder->memory, &registers);
}

bool try_rule(struct unwinder *unwinder, const struct frame_rule *rule,
              const struct registers *registers)
{
    struct registers *caller = &unwinder->caller.registers;
    struct place cfa = rule_apply(rule, unwinder->arch, unwinder->memory, registers, caller);
    uint64_t target;

    if (cfa.kind != PLACE_VALUE || cfa.number < unwinder->floor)
        return false;
    caller->pc &= unwinder->address_mask;
    if (!is_return_address(unwinder, caller->pc, &target) && !is_signal_return(unwinder, *caller) &&
        !(rule->from_entry && is_planted(unwinder, caller->pc)))
        return false;
    unwinder->frame->registers = *registers;
    unwinder->frame->cfa = cfa.number;
    return true;
}

/* Null unless the frame's function is known. */
static const struct prologue *own_prologue(const struct unwinder *unwinder)
{
    uint64_t start, end;

    if (!space_function_bounds(unwinder->space, frame_code_address(unwinder->frame), &start, &end))
        return NULL;

    return code_prologue(unwinder->space, start, frame_resume_point(unwinder->frame));
}

static bool gives_frame_size(const struct prologue *prologue)
{
    return prologue && prologue->rule && !prologue->variable;
}

enum step_result step_by_recovered_register(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    const struct frame_rule *rule = unwinder->site->rule;
    struct registers registers = unwinder->frame->registers;
    uint64_t cfa;

    if (unwinder->lack.kind != PLACE_UNKNOWN_REGISTER || rule->cfa.kind != RECIPE_SUM ||
        rule->cfa.base != unwinder->lack.number)
        return STEP_FAILED;
    if (register_known(&registers, arch->stack_pointer)) {
        const struct prologue *prologue = own_prologue(unwinder);
        if (!gives_frame_size(prologue))
            return STEP_FAILED;
        cfa = registers.value[arch->stack_pointer] + prologue->size;
    } else {
        /* The frame pointer points at where its earlier value is saved. */
        const struct recipe *saved = rule_recipe_for(rule, arch->frame_pointer);
        if (!register_known(&registers, arch->frame_pointer) || !saved || saved->base != BASE_CFA)
            return STEP_FAILED;
        cfa = registers.value[arch->frame_pointer] - saved->offset;
    }
    register_set(&registers, rule->cfa.base, cfa - rule->cfa.offset);
    return try_rule(unwinder, rule, &registers) ? STEP_DONE : STEP_FAILED;
}

/* The way out of the function shows which of the saved registers it takes back. */
static void add_restored_registers(struct unwinder *unwinder, const struct frame_rule *rule)
{
    struct registers *caller = &unwinder->caller.registers, other;
    struct place cfa =
        rule_apply(rule, unwinder->arch, unwinder->memory, &unwinder->frame->registers, &other);

    if (cfa.kind != PLACE_VALUE || cfa.number != unwinder->frame->cfa)
        return;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (register_known(&other, number) && !register_known(caller, number))
            register_set(caller, number, other.value[number]);
}

enum step_result step_by_prologue(struct unwinder *unwinder)
{
    const struct prologue *prologue = unwinder->site->rule ? NULL : own_prologue(unwinder);

    if (!gives_frame_size(prologue))
        return STEP_FAILED;

    const struct exits *exits = code_exits(unwinder->space, frame_resume_point(unwinder->frame));
    /* The code that starts a thread is entered on one stack, and goes on with another. */
    if (exits->ends_thread || !try_rule(unwinder, prologue->rule, &unwinder->frame->registers))
        return STEP_FAILED;
    if (exits->count)
        add_restored_registers(unwinder, exits->rules[0]);
    return STEP_DONE;
}

enum step_result step_by_epilogue(struct unwinder *unwinder)
{
    if (!unwinder->site->is_code)
        return STEP_FAILED;

    const struct exits *exits = code_exits(unwinder->space, frame_resume_point(unwinder->frame));
    for (size_t i = 0; i < exits->count; i++)
        if (try_rule(unwinder, exits->rules[i], &unwinder->frame->registers))
            return STEP_DONE;
    return exits->ends_thread && !exits->count && !unwinder->site->rule ? STEP_OUTERMOST
                                                                        : STEP_FAILED;
}

/*
 * Takes the frame to be as a call left it: a leaf that we could not follow, or a call to nowhere.
 * A link register that leads back into the same function is left over from a call that it made.
 */
enum step_result step_by_link_register(struct unwinder *unwinder)
{
    struct frame *frame = unwinder->frame;
    struct frame_rule rule = rule_at_entry(unwinder->arch);
    uint64_t target;

    if (!frame->exact_pc || unwinder->site->rule || !try_rule(unwinder, &rule, &frame->registers))
        return STEP_FAILED;
    if (!unwinder->site->is_code)
        return STEP_DONE;
    if (is_return_address(unwinder, unwinder->caller.registers.pc, &target) && target) {
        const struct prologue *prologue =
            code_prologue(unwinder->space, target, frame_resume_point(frame));
        if (prologue->rule && try_rule(unwinder, prologue->rule, &frame->registers))
            return STEP_DONE;
    }
    frame->cfa = 0;
    return STEP_FAILED;
}

enum step_result step_by_frame_pointer(struct unwinder *unwinder)
{
    const struct arch *arch = unwinder->arch;
    const struct registers *registers = &unwinder->frame->registers;
    struct registers *caller = &unwinder->caller.registers;
    uint64_t record = registers->value[arch->frame_pointer], saved[2], target;

    if (!register_known(registers, arch->frame_pointer) || record % sizeof record ||
        record < unwinder->floor ||
        space_mapping_at(unwinder->space, record) !=
            space_mapping_at(unwinder->space, unwinder->floor) ||
        !memory_read(unwinder->memory, record, saved, sizeof saved))
        return STEP_FAILED;
    *caller = *registers;
    caller->pc = saved[1] & unwinder->address_mask;
    /* An interpreter may push a return address of its own making. */
    if (!space_has_code_at(unwinder->space, caller->pc) ||
        (space_module_at(unwinder->space, caller->pc) &&
         !is_return_address(unwinder, caller->pc, &target)))
        return STEP_FAILED;
    caller->known = 0;
    register_set(caller, arch->frame_pointer, saved[0]);
    /* A call pushes its return address at the top of the frame; a link register goes anywhere. */
    if (arch->link_register == REGISTER_NONE)
        register_set(caller, arch->stack_pointer, unwinder->frame->cfa = record + sizeof saved);
    else
        unwinder->floor = record + sizeof saved;
    /* Compiled code that keeps no frame pointer may have left an outer frame's in place. */
    const struct prologue *prologue = own_prologue(unwinder);
    unwinder->caller.guessed = unwinder->site->module && !(prologue && prologue->has_frame_record);
    return STEP_DONE;
}
