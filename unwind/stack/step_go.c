/* Unwinds Go's code by its table of frame sizes, as runtime/traceback.go does. */
#include "base/strings.h"
#include "unwind/go/go_code.h"
#include "unwind/go/go_types.h"
#include "unwind/stack/stepper.h"

/* The runtime makes a thread that a signal has interrupted seem to have called these. */
static const char injected[] = "runtime.asyncPreempt runtime.sigpanic runtime.debugCallV2";
/* What these call runs at the base of the thread's system stack. */
static const char leave_goroutine[] = "runtime.mcall runtime.systemstack runtime.morestack";
/* These call the vDSO on the system stack, with their own stack pointer in a register. */
static const char call_vdso[] = "runtime.nanotime1 runtime.walltime time.now runtime.vgetrandom1";

static bool has_link_register(const struct arch *arch)
{
    return arch->link_register != REGISTER_NONE;
}

/* No register outlasts a call in Go, so only the return address is to be found. */
static struct frame_rule make_rule(const struct arch *arch, int32_t size, bool is_injected)
{
    enum { INJECTED_BYTES = 16 }; /* in which the interrupted link register is kept */
    unsigned sp = arch->stack_pointer;

    if (!has_link_register(arch))
        return (struct frame_rule){ .cfa = recipe_sum(sp, (int64_t)size + 8),
                                    .return_address = recipe_saved_at(sp, size) };

    struct frame_rule rule = {
        .cfa = recipe_sum(sp, (int64_t)size + (is_injected ? INJECTED_BYTES : 0)),
        .return_address = size ? recipe_saved_at(sp, 0) : recipe_sum(arch->link_register, 0),
    };
    if (is_injected)
        rule_restore(&rule, arch->link_register, recipe_saved_at(sp, size));
    return rule;
}

static enum go_site classify(const struct go_function *function, bool after_call)
{
    /* A signal handler's entry is marked as outermost, but the kernel's frame leads on from it. */
    if (function->record.is_outermost && !string_is(function->name, "runtime.sigtramp"))
        return GO_SITE_OUTERMOST;
    if (string_matches(function->name, injected))
        return GO_SITE_INJECTED;
    if (string_matches(function->name, call_vdso))
        return GO_SITE_CALLS_VDSO;
    if (!after_call)
        return GO_SITE_PLAIN;
    if (string_matches(function->name, leave_goroutine))
        return GO_SITE_OUTERMOST;
    return string_is(function->name, "runtime.asmcgocall") ? GO_SITE_CALLS_C : GO_SITE_PLAIN;
}

bool describe_go_site(struct space *space, struct resume_point at, struct site *site)
{
    struct go_function function;

    /* A goroutine that has not started yet "returns" to an entry, and so does a cgo callback. */
    bool at_entry =
        at.after_call && go_function_at(space, at.pc, &function) && function.entry == at.pc;
    uint64_t code = at.pc - (at.after_call && !at_entry);
    int32_t size = go_function_at(space, code, &function) ? go_frame_size(&function, code) : -1;
    if (size < 0)
        return false;
    site->go = classify(&function, code != at.pc);
    site->planted = at_entry;
    site->beyond_libunwind = true;

    struct frame_rule rule = make_rule(space->source.arch, size, site->go == GO_SITE_INJECTED);
    site->rule = rule_keep(&space->layout.arena, &rule);
    return true;
}

static bool leads_to_go(const struct unwinder *unwinder, uint64_t sp)
{
    struct registers registers = unwinder->frame->registers, caller;
    struct go_function function;

    register_set(&registers, unwinder->arch->stack_pointer, sp);
    struct place cfa =
        rule_apply(unwinder->site->rule, unwinder->arch, unwinder->memory, &registers, &caller);
    return cfa.kind == PLACE_VALUE && go_function_at(unwinder->space, caller.pc, &function);
}

/*
 * On the system stack, asmcgocall keeps the goroutine, and how deep in its stack the call was made.
 * If it did not have to switch stacks, it keeps a null and the stack pointer. Where, depends on the
 * release. Gives 0 on failure.
 */
static uint64_t sp_before_c_call(const struct unwinder *unwinder, uint64_t sp)
{
    static const struct {
        bool has_link_register;
        unsigned goroutine, depth;
    } slots[] = { { true, 0, 8 }, { false, 8, 0 }, { false, 48, 40 } };
    struct module *module = unwinder->site->module;
    const struct memory *memory = unwinder->memory;
    int self = module_go_field(module, "runtime.g", "sched.g");
    int top = module_go_field(module, "runtime.g", "stack.hi");
    uint64_t unswitched = 0;

    for (size_t i = 0; i < COUNT_OF(slots) && self >= 0 && top >= 0; i++) {
        enum { LARGEST_GAP = 96 };
        uint64_t goroutine, depth, word;
        if (slots[i].has_link_register != has_link_register(unwinder->arch) ||
            !memory_read_u64(memory, sp + slots[i].goroutine, &goroutine) ||
            !memory_read_u64(memory, sp + slots[i].depth, &depth))
            continue;
        if (!goroutine && depth > sp && depth - sp <= LARGEST_GAP && leads_to_go(unwinder, depth))
            unswitched = depth;
        if (goroutine && memory_read_u64(memory, goroutine + self, &word) && word == goroutine &&
            memory_read_u64(memory, goroutine + top, &word) && depth <= INT32_MAX &&
            leads_to_go(unwinder, word - depth))
            return word - depth;
    }
    return unswitched;
}

enum step_result step_by_go_table(struct unwinder *unwinder)
{
    enum { X86_64_R12 = 12, AARCH64_X20 = 20 };
    const struct site *site = unwinder->site;
    const struct arch *arch = unwinder->arch;
    struct frame *frame = unwinder->frame;
    struct registers *registers = &frame->registers;
    unsigned keeper = has_link_register(arch) ? AARCH64_X20 : X86_64_R12;

    if (!site->go)
        return STEP_FAILED;
    frame->exact_pc |= site->planted;
    if (site->go == GO_SITE_OUTERMOST)
        return STEP_OUTERMOST;
    if (site->go == GO_SITE_CALLS_VDSO && register_known(registers, keeper) &&
        leads_to_go(unwinder, registers->value[keeper]))
        register_set(registers, arch->stack_pointer, registers->value[keeper]);
    if (site->go == GO_SITE_CALLS_C) {
        uint64_t sp = sp_before_c_call(unwinder, registers->value[arch->stack_pointer]);
        if (!sp)
            return STEP_OUTERMOST;
        register_set(registers, arch->stack_pointer, sp);
    }
    unwinder->lack =
        rule_apply(site->rule, arch, unwinder->memory, registers, &unwinder->caller.registers);
    if (unwinder->lack.kind != PLACE_VALUE)
        return STEP_FAILED;
    frame->cfa = unwinder->lack.number;
    unwinder->caller.exact_pc = site->go == GO_SITE_INJECTED;
    return STEP_DONE;
}
