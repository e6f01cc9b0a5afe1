#include "unwind/stack/unwind.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "unwind/stack/cfi.h"
#include "unwind/stack/stepper.h"
#include "unwind/stack/symbolic.h"
#include "unwind/symbols/symbols.h"

/* A corrupt stack can loop, within one stack or between several. */
enum { MAX_FRAMES = 65536, MAX_STACK_SWITCHES = 64 };

static const char complete[] = "complete";

void frames_deinit(struct frames *frames)
{
    free(frames->items);
    *frames = (struct frames){ 0 };
}

/* For Go whose own table we cannot read. Its DWARF does not mark where a stack begins. */
static const char *end_of_go_stack(struct module *module, uint64_t address)
{
    struct symbol function;

    if (!module_is_go(module) || !space_symbol_at(module->space, address, &function))
        return NULL;
    if (string_matches(function.name,
                       "runtime.systemstack* runtime.asmcgocall* runtime.morestack*"))
        return "Go has switched stacks here, and the goroutine's frames are on the other";
    return string_matches(function.name, "runtime.goexit runtime.goexit.abi0 runtime.mcall "
                                         "runtime.mstart runtime.mstart.abi0")
               ? complete
               : NULL;
}

static struct site *site_of(const struct unwinder *unwinder, const struct frame *frame)
{
    struct space_layout *layout = &unwinder->space->layout;
    uint64_t pc = frame->registers.pc, key = pc ^ (uint64_t)frame->exact_pc << 63;
    struct site *site = map_get(&layout->sites, key);

    if (site)
        return site;
    site = arena_new(&layout->arena, struct site);
    map_put(&layout->arena, &layout->sites, key, site);

    uint64_t address = pc - !frame->exact_pc;
    struct registers interrupted = frame->registers;
    site->is_code =
        space_has_code_at(unwinder->space, address) || space_has_code_at(unwinder->space, pc);
    if (!site->is_code)
        return site;
    site->signal_return = unwinder->arch->step_signal_frame(unwinder->memory, &interrupted);
    site->module = space_module_at(unwinder->space, address);
    if (site->module && !site->signal_return &&
        !describe_go_site(unwinder->space, frame_resume_point(frame), site)) {
        site->rule = module_cfi_rule(site->module, address);
        site->end = end_of_go_stack(site->module, address);
        site->planted = !frame->exact_pc && !(site->rule && site->rule->signal_return) &&
                        is_planted(unwinder, pc);
    }
    site->code_missing = !site->rule && !memory_read_sized(unwinder->memory, pc, 1, &address);
    return site;
}

static enum step_result step_by_signal_frame(struct unwinder *unwinder)
{
    struct frame *caller = &unwinder->caller;

    if (!unwinder->site->signal_return)
        return STEP_FAILED;
    caller->registers = unwinder->frame->registers;
    if (!unwinder->arch->step_signal_frame(unwinder->memory, &caller->registers))
        return STEP_FAILED;
    unwinder->frame->signal_return = caller->exact_pc = true;
    return STEP_DONE;
}

static enum step_result step_by_tables(struct unwinder *unwinder)
{
    const struct frame_rule *rule = unwinder->site->rule;

    if (unwinder->site->go)
        return STEP_FAILED;
    if (unwinder->site->planted) {
        unwinder->frame->exact_pc = true;
        return STEP_OUTERMOST;
    }
    if (!rule)
        return STEP_FAILED;
    if (rule->return_address.kind == RECIPE_NONE)
        return STEP_OUTERMOST;
    unwinder->lack = rule_apply(rule, unwinder->arch, unwinder->memory, &unwinder->frame->registers,
                                &unwinder->caller.registers);
    if (unwinder->lack.kind != PLACE_VALUE)
        return STEP_FAILED;
    unwinder->frame->cfa = unwinder->lack.number;
    unwinder->frame->signal_return = unwinder->caller.exact_pc = rule->signal_return;
    return STEP_DONE;
}

/* A program's entry point has nothing above it, whether or not its tables say so. */
static enum step_result step_by_entry_point(struct unwinder *unwinder)
{
    enum { ENTRY_CODE_SIZE = 64 };
    const struct module *module = unwinder->site->module;

    if (!module || unwinder->site->rule || !module->image->file->header.e_entry)
        return STEP_FAILED;

    uint64_t entry = module->image->file->header.e_entry + module->bias;
    bool inside = unwinder->frame->registers.pc - entry < ENTRY_CODE_SIZE &&
                  code_prologue(unwinder->space, entry, frame_resume_point(unwinder->frame))->rule;
    return inside && !code_exits(unwinder->space, frame_resume_point(unwinder->frame))->count
               ? STEP_OUTERMOST
               : STEP_FAILED;
}

/* The surest first. Those that go by the code give every saved register, and so come early. */
static const struct stepper {
    const char *name;
    enum step_result (*step)(struct unwinder *unwinder);
} steppers[] = {
    { "signal frame", step_by_signal_frame },
    { "gopclntab", step_by_go_table },
    { "cfi", step_by_tables },
    { "libunwind", step_by_libunwind },
    { "recovered register", step_by_recovered_register },
    { "entry point", step_by_entry_point },
    { "prologue", step_by_prologue },
    { "epilogue", step_by_epilogue },
    { "call site", step_by_call_site },
    { "link register", step_by_link_register },
    { "frame pointer", step_by_frame_pointer },
    { "scan", step_by_scan },
};

static enum step_result step(struct unwinder *unwinder)
{
    struct frame *caller = &unwinder->caller;

    caller->cfa = 0;
    caller->exact_pc = caller->signal_return = caller->guessed = unwinder->ambiguous = false;
    unwinder->lack.kind = PLACE_NONE;
    for (size_t i = 0; i < COUNT_OF(steppers); i++) {
        enum step_result result = steppers[i].step(unwinder);
        caller->found_by = steppers[i].name;
        if (result != STEP_FAILED)
            return result;
        if (unwinder->lack.kind == PLACE_UNREADABLE || unwinder->site->code_missing)
            break;
    }
    return STEP_FAILED;
}

PRINTF(2, 3) static bool end_with(struct frames *frames, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    frames->complete = false;
    vsnprintf(frames->end, sizeof frames->end, format, arguments);
    va_end(arguments);
    return false;
}

static bool end_complete(struct frames *frames)
{
    frames->complete = true;
    memcpy(frames->end, complete, sizeof complete);
    return false;
}

static bool end_with_failure(const struct unwinder *unwinder, struct frames *frames)
{
    if (unwinder->lack.kind == PLACE_UNREADABLE)
        return end_with(frames, "cannot read the stack at 0x%" PRIx64, unwinder->lack.number);
    if (unwinder->site->code_missing)
        return end_with(frames, "the last frame's code cannot be read: its file is missing");
    if (unwinder->lack.kind == PLACE_UNKNOWN_REGISTER)
        return end_with(frames, "the last frame needs a register whose value is unknown");
    return end_with(frames, "no unwind rule for the last frame, and no caller found on the stack");
}

static struct frame *add_frame(struct frames *frames, const struct frame *frame)
{
    if (frames->count == frames->capacity) {
        frames->capacity = frames->capacity ? 2 * frames->capacity : 64;
        frames->items = allocated(reallocarray(frames->items, frames->capacity, sizeof *frame));
    }
    frames->items[frames->count] = *frame;
    return &frames->items[frames->count++];
}

/* Stacks grow down, but a signal handler or a coroutine may run on another one. */
static bool makes_progress(struct unwinder *unwinder, unsigned *switches)
{
    const struct registers *caller = &unwinder->caller.registers;
    unsigned sp = unwinder->arch->stack_pointer;
    uint64_t floor = unwinder->floor;

    if (!register_known(caller, sp))
        return true;
    unwinder->floor = caller->value[sp];
    if (unwinder->floor > floor)
        return true;
    return (unwinder->floor < floor || caller->pc != unwinder->frame->registers.pc) &&
           ++*switches <= MAX_STACK_SWITCHES;
}

static bool find_caller(struct unwinder *unwinder, unsigned *switches, struct frames *frames)
{
    struct frame *caller = &unwinder->caller;

    if (unwinder->site->end && !unwinder->frame->exact_pc)
        return unwinder->site->end == complete ? end_complete(frames)
                                               : end_with(frames, "%s", unwinder->site->end);
    enum step_result result = step(unwinder);
    if (result == STEP_FAILED)
        return end_with_failure(unwinder, frames);
    if (result == STEP_OUTERMOST)
        return end_complete(frames);
    if (!caller->exact_pc)
        caller->registers.pc &= unwinder->address_mask;
    if (!caller->exact_pc && !caller->registers.pc)
        return end_with(frames, "the return address is null");
    const char *blame =
        unwinder->frame->guessed ? "a guessed frame was wrong" : "the stack is corrupt";
    if (!makes_progress(unwinder, switches))
        return end_with(frames, "the frames go round in a circle: %s", blame);
    unwinder->site = site_of(unwinder, caller);
    if (!caller->exact_pc && !unwinder->site->is_code)
        return end_with(frames, "return address 0x%" PRIx64 " is in no code: %s",
                        caller->registers.pc, blame);
    if (frames->count == MAX_FRAMES)
        return end_with(frames, "cut off after %d frames", MAX_FRAMES);
    return true;
}

/* Only a stopped thread tells its mask. A signature lies above every address that is in use. */
static uint64_t address_mask(const struct space *space, const struct registers *registers)
{
    const struct mapping_list *mappings = space_mappings(space);

    if (registers->signature_mask || !space->source.arch->signature_mask_note || !mappings->count)
        return ~registers->signature_mask;
    return UINT64_MAX >> __builtin_clzll((mappings->items[mappings->count - 1].end - 1) | 1);
}

void unwind_thread(struct space *space, const struct memory *memory,
                   const struct registers *registers, struct frames *ret)
{
    struct unwinder unwinder = {
        .space = space,
        .arch = space->source.arch,
        .memory = memory,
        .address_mask = address_mask(space, registers),
        .floor = registers->value[space->source.arch->stack_pointer],
        .caller = { .registers = *registers,
                    .found_by = "registers",
                    .exact_pc = !registers->after_call },
    };
    unsigned switches = 0;
    bool guessing = false;

    ret->count = 0;
    symbolic_begin_thread(space);
    unwinder.site = site_of(&unwinder, &unwinder.caller);
    do {
        guessing |= unwinder.caller.guessed;
        unwinder.frame = add_frame(ret, &unwinder.caller);
        unwinder.frame->guessed = guessing || unwinder.ambiguous;
    } while (find_caller(&unwinder, &switches, ret));
}
