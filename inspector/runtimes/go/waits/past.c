/*
 * The function is run from its entry along every path, with a made-up pointer for each argument,
 * result and load. So the answer is the same for all goroutines at one pc, and is kept.
 */
#include "inspector/runtimes/go/waits/past.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/runtimes/go/waits/operations.h"
#include "unwind/symbols/symbols.h"

enum {
    OBJECT_BITS = 20, /* made-up pointers are this far apart, so a field stays with its object */
    MOST_SLOTS = 512,
    ARGUMENT_BYTES = 128, /* above the frame */
};

static const uint64_t made_up_mark = UINT64_C(0x7d) << 56, made_up_stack = UINT64_C(0x7e) << 56;

struct acquire_site {
    uint64_t code, lock; /* `lock` is a global's address, or made up, or 0 */
    bool reading;
    bool shared; /* since then, other code had the chance to take over the release */
    /* If so, the lock is `offset` bytes into what the word at sp + `slot` points at. */
    bool in_frame;
    uint64_t slot, offset;
};

struct acquire_sites {
    struct acquire_site items[8];
    unsigned count;
};

struct past {
    struct acquire_sites held; /* on any path */
    uint64_t relock;
};

struct past_walk {
    struct explorer explorer;
    const struct frame *frame;
    struct past result;
    unsigned arrivals;
};

struct past_path {
    struct path path;
    struct acquire_sites held;
    uint64_t last_event;
    bool has_helper; /* it has started a goroutine, which may be meant to unlock */
};

static struct value made_up(uint64_t seed)
{
    return (struct value){ made_up_mark | hash_word(1, seed) >> (8 + OBJECT_BITS) << OBJECT_BITS,
                           true };
}

static bool is_made_up(uint64_t address)
{
    return address >> 56 == made_up_mark >> 56;
}

/* Code and jump tables are as they were. All else may have changed. */
static bool read_made_up(void *context, uint64_t address, void *buffer, size_t size)
{
    struct process *process = context;
    const struct mapping *mapping = space_mapping_at(process->space, address);
    uint64_t bits = made_up(address).bits;

    if (mapping && !mapping->writable)
        return memory_read(&process->memory, address, buffer, size);
    if (size == sizeof bits)
        memcpy(buffer, &bits, size);
    return size == sizeof bits;
}

static void make_up_registers(const struct arch *arch, struct emulator *emulator)
{
    for (size_t i = 0; i < GO_ARGUMENT_COUNT; i++)
        emulator_set(emulator, go_argument_register(arch, i), made_up(emulator->pc << 8 | i));
}

static void apply_event(struct past_path *path, struct go_event event)
{
    struct acquire_sites *held = &path->held;
    struct acquire_site site = { .code = path->path.emulator.pc - 1,
                                 .lock = event.object.known ? event.object.bits : 0,
                                 .reading = go_is_reading(event.operation),
                                 .shared = path->has_helper };
    unsigned bit = GO_BIT(event.operation), released = held->count;

    /* An exclusive load that is tried again is still one operation. */
    if (!(bit & (GO_ACQUIRES | GO_RELEASES)) || site.code == path->last_event)
        return;
    path->last_event = site.code;
    for (unsigned i = 0; i < held->count; i++) {
        if (held->items[i].code == site.code)
            return;
        if (bit & GO_RELEASES && held->items[i].reading == site.reading &&
            (released == held->count || held->items[released].lock != site.lock ||
             held->items[i].lock == site.lock))
            released = i;
    }
    if (released < held->count)
        memmove(&held->items[released], &held->items[released + 1],
                (--held->count - released) * sizeof site);
    else if (bit & GO_ACQUIRES && held->count < COUNT_OF(held->items))
        held->items[held->count++] = site;

    uint64_t state = path->has_helper;
    for (unsigned i = 0; i < held->count; i++)
        state = hash_word(state, held->items[i].code);
    path->path.variant = (uint8_t)state;
}

static void find_slot(const struct arch *arch, const struct emulator *emulator,
                      struct acquire_site *site)
{
    struct value sp = emulator_get(emulator, arch->stack_pointer);
    uint64_t size = MIN(made_up_stack + ARGUMENT_BYTES - sp.bits, UINT64_C(8) * MOST_SLOTS);

    for (uint64_t slot = 0; sp.known && is_made_up(site->lock) && slot < size; slot += 8) {
        struct value word = overlay_load(emulator->stores, NULL, sp.bits + slot, 8);
        if (word.known && word.bits >> OBJECT_BITS == site->lock >> OBJECT_BITS) {
            site->in_frame = true;
            site->slot = slot;
            site->offset = site->lock - word.bits;
            return;
        }
    }
}

static void note_arrival(struct past_walk *walk, const struct past_path *path)
{
    struct process *process = walk->explorer.view->process;
    const struct emulator *emulator = &path->path.emulator;
    struct acquire_sites held = path->held, *all = &walk->result.held;
    uint64_t wanted = emulator_get(emulator, go_argument_register(process->arch, 0)).bits;
    uint64_t relock = 0;

    /* It is in the slow path of an inlined Lock, which has taken nothing yet. */
    if (held.count && GO_BIT(go_operation_around(process, emulator->pc - 1)) & GO_ACQUIRES)
        wanted = held.items[--held.count].lock;
    for (unsigned i = 0; i < held.count; i++) {
        struct acquire_site *site = &held.items[i];
        bool known = false;
        if (site->lock && site->lock == wanted && !site->reading && !site->shared)
            relock = site->code;
        for (unsigned j = 0; j < all->count; j++)
            known |= all->items[j].code == site->code;
        if (known || all->count == COUNT_OF(all->items))
            continue;
        find_slot(process->arch, emulator, site);
        all->items[all->count++] = *site;
    }
    walk->result.relock = !walk->arrivals++ || walk->result.relock ? relock : 0;
}

static bool on_step(struct invocation *invocation, struct path *path,
                    const struct instruction *instruction, const struct step *step)
{
    struct past_walk *walk = (struct past_walk *)invocation->explorer;
    struct past_path *own = (struct past_path *)path;

    path->doubt_next_branch = true;
    apply_event(own, go_step_event(walk->explorer.view->process, path, instruction, step));
    if (path->emulator.pc != walk->frame->registers.pc ||
        (step->flow != FLOW_CALL && !walk->frame->exact_pc))
        return true;
    note_arrival(walk, own);
    return false;
}

static bool cannot_pass_lock_on(const struct call *call)
{
    const char *name = call->callee ? call->callee->name : NULL;

    return string_matches(name, "fmt.* log.* sync.* internal/sync.* runtime.* testing.*.Log*") &&
           !string_matches(name, "runtime.newproc runtime.*chan* runtime.select* sync.*otify*");
}

static enum call_choice on_call(struct invocation *invocation, struct path *path,
                                const struct call *call)
{
    struct process *process = invocation->explorer->view->process;
    struct past_path *own = (struct past_path *)path;
    struct go_event event = go_call_event(process, path, call);

    /* The code has another way to the same place, past the write barrier. */
    if (go_call_ends_path(call) || (call->callee && string_contains(call->callee->name, "gcWrite")))
        return END_PATH;
    for (unsigned i = 0; i < own->held.count; i++)
        own->held.items[i].shared |= !cannot_pass_lock_on(call);
    own->has_helper |= call->callee && string_is(call->callee->name, "runtime.newproc");
    if (!event.operation && call->callee) {
        unsigned mask =
            go_callee_operations(process, call->callee->address) & (GO_ACQUIRES | GO_RELEASES);
        event.operation = mask ? (enum go_operation)__builtin_ctz(mask) : GO_NO_OPERATION;
    }
    apply_event(own, event);
    return STEP_OVER;
}

static void after_step_over(struct invocation *invocation, struct path *path)
{
    const struct arch *arch = invocation->explorer->view->process->arch;

    go_forget_saved_registers(arch, &path->emulator);
    make_up_registers(arch, &path->emulator);
}

static const struct visitor visitor = {
    .path_size = sizeof(struct past_path),
    .invocation_size = sizeof(struct invocation),
    .most_steps = 30000,
    .on_step = on_step,
    .on_call = on_call,
    .after_step_over = after_step_over,
};

static const struct past *find_past(struct process *process, const struct frame *frame,
                                    struct step_budget *budget)
{
    static const struct past nothing;
    uint64_t key = hash_word((uintptr_t)&visitor, frame->registers.pc), end;
    const struct past *known = map_get(&process->callees, key);
    struct thread_view view = { .process = process, .memory = { read_made_up, process } };
    struct past_walk walk = { .explorer = { .visitor = &visitor, .view = &view }, .frame = frame };
    struct frame entry = { .exact_pc = true };

    if (known)
        return known;
    if (budget->left < visitor.most_steps ||
        !(go_function_operations(process, frame_code_address(frame)) & GO_ACQUIRES) ||
        !space_function_bounds(process->space, frame_code_address(frame), &entry.registers.pc,
                               &end))
        return &nothing;

    struct path *path = explorer_start(&walk.explorer, &entry);
    make_up_registers(process->arch, &path->emulator);
    emulator_set(&path->emulator, go_closure_register(process->arch), made_up(0));
    emulator_set(&path->emulator, process->arch->stack_pointer,
                 (struct value){ made_up_stack, true });
    if (explore(&walk.explorer, path, budget)->unfinished)
        walk.result.relock = 0;
    explorer_deinit(&walk.explorer);
    known = arena_copy(&process->callees_arena, &walk.result, sizeof walk.result);
    map_put(&process->callees_arena, &process->callees, key, known);
    return known;
}

uint64_t go_find_acquire(const struct thread_view *view, const struct frame *frame, uint64_t lock,
                         bool reading, struct step_budget *budget)
{
    const struct acquire_sites *held = &find_past(view->process, frame, budget)->held;
    uint64_t sp = frame->registers.value[view->process->arch->stack_pointer], possible = 0;

    for (unsigned i = 0; i < held->count; i++) {
        const struct acquire_site *site = &held->items[i];
        uint64_t object = 0;
        if (site->reading != reading)
            continue;
        if (site->in_frame)
            memory_read_u64(&view->memory, sp + site->slot, &object);
        if (site->lock == lock || (object && object + site->offset == lock))
            return site->code;
        /* A slot that is no longer needed may have been given another use, so it rules nothing out.
         */
        if ((!site->lock || is_made_up(site->lock)) && (!possible || !site->in_frame))
            possible = site->code;
    }
    return possible;
}

uint64_t go_find_relock(const struct thread_view *view, const struct frame *frame,
                        struct step_budget *budget)
{
    return find_past(view->process, frame, budget)->relock;
}
