/*
 * Steppers that search the stack for a return address. Dead calls leave many behind, so each is
 * checked against the code: does the call before it lead to our pc, with a frame of that size?
 */
#include "unwind/stack/cfi.h"
#include "unwind/stack/stepper.h"
#include "unwind/symbols/symbols.h"

/* In bytes. A longer search costs more, and meets more addresses that finished calls left. */
enum {
    WORD = 8,
    REACH = 256 * 1024,      /* the largest frame that can be crossed */
    REACH_PAST_GUESS = 2048, /* how far a proven caller is sought beyond a possible one */
    LEAF_REACH = 16 * 1024,  /* the largest frame of a leaf's caller */
};

struct candidate {
    uint64_t slot, pc;
    uint64_t callee; /* 0 after an indirect call */
};

/* Moves on to the next return address below `limit`. */
static bool next_candidate(const struct unwinder *unwinder, uint64_t limit, struct candidate *found)
{
    while ((found->slot += WORD) < limit &&
           memory_read_u64(unwinder->memory, found->slot, &found->pc)) {
        found->pc &= unwinder->address_mask;
        if (is_return_address(unwinder, found->pc, &found->callee))
            return true;
    }
    return false;
}

static uint64_t stack_limit(const struct unwinder *unwinder, uint64_t reach)
{
    const struct mapping *stack = space_mapping_at(unwinder->space, unwinder->floor);

    return !stack ? 0 : stack->end - unwinder->floor < reach ? stack->end : unwinder->floor + reach;
}

/* Whether the function at `entry` calls the leaf, with a frame that fits the stack. */
static bool try_leaf_caller(struct unwinder *unwinder, const struct frame_rule *leaf_rule,
                            uint64_t entry, uint64_t slot)
{
    const struct arch *arch = unwinder->arch;
    const struct frame *leaf = unwinder->frame;
    const struct call_sites *sites =
        code_calls_to(unwinder->space, entry, frame_resume_point(leaf));
    struct registers registers = leaf->registers, caller, outer;
    uint64_t chosen = 0, target;

    list_each(site, sites) {
        const struct frame_rule *rule =
            code_prologue(unwinder->space, entry, (struct resume_point){ *site, true })->rule;
        register_set(&registers, arch->link_register, *site);
        if (!rule ||
            rule_apply(leaf_rule, arch, unwinder->memory, &registers, &caller).kind != PLACE_VALUE)
            continue;
        struct place cfa = rule_apply(rule, arch, unwinder->memory, &caller, &outer);
        if (cfa.kind != PLACE_VALUE || (slot && slot != cfa.number + rule->return_address.offset) ||
            !is_return_address(unwinder, outer.pc & unwinder->address_mask, &target) ||
            (!slot && target))
            continue;
        unwinder->ambiguous |= chosen && chosen != *site;
        chosen = chosen ?: *site;
    }
    register_set(&registers, arch->link_register, chosen);
    return chosen && try_rule(unwinder, leaf_rule, &registers);
}

/* The frame's rule, if all that it lacks is the link register; or null. */
static const struct frame_rule *rule_lacking_link_register(struct unwinder *unwinder)
{
    const struct frame_rule *rule = unwinder->site->rule;

    if (!rule && unwinder->site->is_code && unwinder->frame->exact_pc) {
        rule = code_exits(unwinder->space, frame_resume_point(unwinder->frame))->rules[0];
        if (rule && rule->return_address.kind == RECIPE_SUM &&
            !register_known(&unwinder->frame->registers, rule->return_address.base))
            unwinder->lack = (struct place){ PLACE_UNKNOWN_REGISTER, rule->return_address.base };
    }
    return unwinder->lack.kind == PLACE_UNKNOWN_REGISTER &&
                   unwinder->lack.number == unwinder->arch->link_register
               ? rule
               : NULL;
}

/* The caller's own return address tells which function it is, unless that call was indirect. */
enum step_result step_by_call_site(struct unwinder *unwinder)
{
    enum { DEAD_REACH = 512 };
    struct candidate found = { .slot = unwinder->floor - WORD };
    const struct frame_rule *rule = rule_lacking_link_register(unwinder);
    uint64_t start, end;

    if (!rule)
        return STEP_FAILED;
    while (next_candidate(unwinder, stack_limit(unwinder, LEAF_REACH), &found))
        if (found.callee && try_leaf_caller(unwinder, rule, found.callee, found.slot))
            return STEP_DONE;
    /* Otherwise guess from return addresses that its earlier calls left below the stack pointer. */
    unwinder->caller.guessed = true;
    for (found.slot = unwinder->floor - DEAD_REACH;
         next_candidate(unwinder, unwinder->floor, &found);)
        if (space_function_bounds(unwinder->space, found.pc - 1, &start, &end) &&
            try_leaf_caller(unwinder, rule, start, 0))
            return STEP_DONE;
    unwinder->caller.guessed = false;
    return STEP_FAILED;
}

/* Applies `rule` with its base register set so that the return address is in the slot. */
static bool try_rule_at(struct unwinder *unwinder, const struct frame_rule *rule, uint64_t slot)
{
    const struct recipe *saved = &rule->return_address;
    struct registers registers = unwinder->frame->registers;
    unsigned base = rule->cfa.base;
    uint64_t value = slot - saved->offset - rule->cfa.offset;

    if (saved->kind != RECIPE_SAVED_AT_SUM || saved->base != BASE_CFA)
        return false;
    if (rule->cfa.kind != RECIPE_SUM) {
        base = unwinder->arch->frame_pointer;
        value = slot - WORD;
    }
    if (base >= REGISTER_COUNT ||
        (register_known(&registers, base) && registers.value[base] != value))
        return false;
    register_set(&registers, base, value);
    return try_rule(unwinder, rule, &registers);
}

/* With no rule, nothing is known of the caller but its pc and about where its frame is. */
static void take_bare(struct unwinder *unwinder, const struct candidate *found)
{
    const struct arch *arch = unwinder->arch;
    struct registers *caller = &unwinder->caller.registers;

    *caller = unwinder->frame->registers;
    caller->pc = found->pc;
    caller->known = 0;
    if (arch->link_register == REGISTER_NONE)
        register_set(caller, arch->stack_pointer, found->slot + WORD);
    else
        unwinder->floor = found->slot + WORD;
}

/* Whether the candidate's own frame ends in a return address too, as far as we can tell. */
static bool leads_on(const struct unwinder *unwinder, const struct candidate *found)
{
    const struct arch *arch = unwinder->arch;
    struct module *module = space_module_at(unwinder->space, found->pc - 1);
    const struct frame_rule *rule = module ? module_cfi_rule(module, found->pc - 1) : NULL;
    struct registers registers = { .pc = found->pc }, caller;
    uint64_t target;

    if (arch->link_register != REGISTER_NONE)
        return true;
    if (!rule) {
        const struct exits *exits =
            code_exits(unwinder->space, (struct resume_point){ found->pc, true });
        if (!exits->count)
            return true;
        rule = exits->rules[0];
    }
    register_set(&registers, arch->stack_pointer, found->slot + WORD);
    return rule_apply(rule, arch, unwinder->memory, &registers, &caller).kind != PLACE_VALUE ||
           is_return_address(unwinder, caller.pc, &target) ||
           arch->step_signal_frame(unwinder->memory, &caller);
}

static bool has_usable_rule(const struct unwinder *unwinder)
{
    return unwinder->site->rule && unwinder->lack.kind == PLACE_UNKNOWN_REGISTER &&
           unwinder->lack.number != unwinder->arch->link_register;
}

enum fit { FIT_NO, FIT_POSSIBLE, FIT_PROVEN };

/* FIT_PROVEN has taken the step. */
static enum fit check_candidate(struct unwinder *unwinder, const struct candidate *found)
{
    if (!found->callee || unwinder->lack.number == unwinder->arch->link_register)
        return leads_on(unwinder, found) ? FIT_POSSIBLE : FIT_NO;

    const struct prologue *prologue =
        code_prologue(unwinder->space, found->callee, frame_resume_point(unwinder->frame));
    if (!prologue->rule)
        return prologue->unsure && leads_on(unwinder, found) ? FIT_POSSIBLE : FIT_NO;
    if (!prologue->variable)
        return try_rule_at(unwinder, prologue->rule, found->slot) ? FIT_PROVEN : FIT_NO;
    return found->slot - prologue->rule->return_address.offset >=
                       unwinder->floor + prologue->size &&
                   leads_on(unwinder, found)
               ? FIT_POSSIBLE
               : FIT_NO;
}

enum step_result step_by_scan(struct unwinder *unwinder)
{
    uint64_t limit = stack_limit(unwinder, REACH);
    struct candidate found = { .slot = (unwinder->floor & -WORD) - WORD }, guess = { 0 };

    if (unwinder->lack.kind != PLACE_UNKNOWN_REGISTER)
        unwinder->lack.number = REGISTER_COUNT;
    while (next_candidate(unwinder, limit, &found)) {
        enum fit fit = check_candidate(unwinder, &found);
        if (fit == FIT_PROVEN)
            return STEP_DONE;
        if (fit == FIT_POSSIBLE && !guess.slot) {
            guess = found;
            limit = limit - found.slot > REACH_PAST_GUESS ? found.slot + REACH_PAST_GUESS : limit;
        }
    }
    if (!guess.slot)
        return STEP_FAILED;
    if (!has_usable_rule(unwinder) || !try_rule_at(unwinder, unwinder->site->rule, guess.slot))
        take_bare(unwinder, &guess);
    /* A return address in the code that starts a thread cannot be left from a finished call. */
    unwinder->caller.guessed =
        !code_exits(unwinder->space, (struct resume_point){ guess.pc, true })->ends_thread;
    return STEP_DONE;
}
