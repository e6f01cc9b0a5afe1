#include "inspector/runtimes/go/waits/future.h"

#include <sys/param.h>

#include "base/strings.h"
#include "inspector/runtimes/go/records/types.h"

enum {
    MOST_COUNTED = 3, /* of acquires or releases in a row; it ends a loop that only does one */
    MOST_WAKES = 64,
    MOST_CASES = 16,
};

struct future_walk {
    struct explorer explorer;
    struct go_walker *walker;
    const struct go_addresses *deferred;
    struct go_balances seen; /* the most releases on any path, and each lock that one acquires */
    bool receives;
    bool restores; /* the call being stepped over leaves the registers as in `before_call` */
    struct emulator before_call;
};

struct future_path {
    struct path path;
    struct go_balances locks;
    bool defers; /* the call being made registers a deferred call */
};

struct future_invocation {
    struct invocation invocation;
    struct go_balances at_return; /* the fewest releases and the most acquires of any path */
    bool has_returned;
};

static struct future_walk *walk_of(const struct invocation *invocation)
{
    return (struct future_walk *)invocation->explorer;
}

static struct go_balances *locks_of(struct path *path)
{
    return &((struct future_path *)path)->locks;
}

static struct go_balance *find_balance(struct go_balances *balances, uint64_t lock, bool reading)
{
    for (unsigned i = 0; i < balances->count; i++)
        if (balances->items[i].lock == lock && balances->items[i].reading == reading)
            return &balances->items[i];
    return NULL;
}

struct go_balance *go_balance_of(struct go_balances *balances, uint64_t lock, bool reading)
{
    struct go_balance *balance = find_balance(balances, lock, reading);

    if (balance || balances->count == COUNT_OF(balances->items))
        return balance;
    balance = &balances->items[balances->count++];
    *balance = (struct go_balance){ .lock = lock, .reading = reading };
    return balance;
}

/* An unknown lock may be any, so it pairs with whatever is open. */
static struct go_balance *find_open(struct go_balances *balances, const struct go_balance *release)
{
    struct go_balance *open = NULL;

    for (unsigned i = 0; i < balances->count; i++) {
        struct go_balance *balance = &balances->items[i];
        if (!balance->acquired || balance->reading != release->reading)
            continue;
        if (balance->lock == release->lock)
            return balance;
        if (!balance->lock)
            open = balance;
    }
    return open;
}

static void append_balance(struct go_balances *balances, const struct go_balance *later)
{
    unsigned released = later->released, kept = 0;

    for (struct go_balance *open; released && (open = find_open(balances, later)); released--)
        open->acquired--;

    struct go_balance *own = go_balance_of(balances, later->lock, later->reading);
    if (own) {
        own->released = later->lock ? MIN(own->released + released, MOST_COUNTED) : 0;
        own->acquired = MIN(own->acquired + later->acquired, MOST_COUNTED);
        own->by_call |= released && later->by_call;
    }
    for (unsigned i = 0; i < balances->count; i++)
        if (balances->items[i].released || balances->items[i].acquired)
            balances->items[kept++] = balances->items[i];
    balances->count = kept;
}

void go_balances_append(struct go_balances *balances, const struct go_balances *later)
{
    for (unsigned i = 0; i < later->count; i++)
        append_balance(balances, &later->items[i]);
}

static void note_change(struct invocation *invocation, struct path *path)
{
    const struct go_balances *locks = locks_of(path);
    uint64_t state = 0;

    for (unsigned i = 0; i < locks->count; i++) {
        const struct go_balance *own = &locks->items[i];
        struct go_balance *seen =
            invocation->depth ? NULL
                              : go_balance_of(&walk_of(invocation)->seen, own->lock, own->reading);
        state += hash_word(own->lock + own->reading, own->released << 8 | own->acquired);
        if (!seen)
            continue;
        seen->released = MAX(seen->released, own->released);
        seen->acquired = MAX(seen->acquired, own->acquired);
        seen->by_call |= own->by_call;
    }
    path->variant = (uint8_t)state;
}

static void add_wake(struct future_walk *walk, struct go_event event, uint64_t code)
{
    struct go_wakes *wakes = &walk->walker->wakes;

    walk->receives |= event.operation == GO_RECEIVE;
    if (event.object.known && event.object.bits && wakes->count < MOST_WAKES)
        list_add(&walk->explorer.view->process->scene->arena, wakes,
                 (struct go_wake){ event.operation, event.object.bits, code });
}

/* selectgo(cases, order, pcs, sends, receives, block). A case is a channel and an element. */
static void add_select_wakes(struct future_walk *walk, const struct path *path, struct value cases)
{
    const struct thread_view *view = walk->explorer.view;
    struct value sends =
        emulator_get(&path->emulator, go_argument_register(view->process->arch, 3));
    struct value receives =
        emulator_get(&path->emulator, go_argument_register(view->process->arch, 4));

    if (!cases.known || !sends.known || !receives.known)
        return;
    for (uint64_t i = 0; i < MIN(sends.bits + receives.bits, MOST_CASES); i++)
        add_wake(walk,
                 (struct go_event){
                     i < sends.bits ? GO_SEND : GO_RECEIVE,
                     emulator_load(&path->emulator, &view->memory, cases.bits + 16 * i, 8) },
                 path->emulator.pc - 1);
}

static void apply_event(struct invocation *invocation, struct path *path, struct go_event event,
                        bool by_call)
{
    unsigned bit = GO_BIT(event.operation);

    if (event.operation == GO_SELECT) {
        add_select_wakes(walk_of(invocation), path, event.object);
    } else if (bit & (GO_ACQUIRES | GO_RELEASES)) {
        append_balance(locks_of(path),
                       &(struct go_balance){ .lock = event.object.known ? event.object.bits : 0,
                                             .reading = go_is_reading(event.operation),
                                             .released = (bit & GO_RELEASES) != 0,
                                             .acquired = (bit & GO_ACQUIRES) != 0,
                                             .by_call = by_call });
        note_change(invocation, path);
    } else if (event.operation) {
        add_wake(walk_of(invocation), event, path->emulator.pc - 1);
    }
}

static bool on_step(struct invocation *invocation, struct path *path,
                    const struct instruction *instruction, const struct step *step)
{
    struct process *process = invocation->explorer->view->process;

    apply_event(invocation, path, go_step_event(process, path, instruction, step),
                invocation->depth > 0);
    return true;
}

/* A call that is yet to be deferred is run at once, which pairs it with the Lock before it. */
static const struct callee *redirect(struct invocation *invocation, struct path *path,
                                     const struct call *call)
{
    const struct thread_view *view = invocation->explorer->view;
    const struct arch *arch = view->process->arch;
    struct value closure = emulator_get(&path->emulator, go_argument_register(arch, 0));

    if (!string_starts_with(call->callee->name, "runtime.deferproc"))
        return call->callee;
    ((struct future_path *)path)->defers = true;
    if (closure.known && string_is(call->callee->name, "runtime.deferprocStack"))
        closure = emulator_load(&path->emulator, &view->memory,
                                closure.bits + go_field_offset(walk_of(invocation)->walker->program,
                                                               "runtime._defer", "fn"),
                                8);

    struct value code =
        closure.known ? emulator_load(&path->emulator, &view->memory, closure.bits, 8) : closure;
    if (!code.known || !code.bits)
        return call->callee;
    emulator_set(&path->emulator, go_closure_register(arch), closure);
    return find_callee(view->process, code.bits);
}

static bool is_already_deferred(const struct future_walk *walk, const struct call *call)
{
    list_each(closure, walk->deferred) {
        uint64_t code;
        if (memory_read_u64(&walk->explorer.view->memory, *closure, &code) &&
            code == call->target.bits)
            return true;
    }
    return false;
}

static enum call_choice on_call(struct invocation *invocation, struct path *path,
                                const struct call *call)
{
    struct future_walk *walk = walk_of(invocation);
    struct process *process = walk->explorer.view->process;

    if (!call->callee || (!invocation->depth && is_already_deferred(walk, call)))
        return STEP_OVER;
    if (go_call_ends_path(call))
        return END_PATH;
    if ((walk->restores = go_call_keeps_registers(call)))
        walk->before_call = path->emulator;

    struct go_event event = go_call_event(process, path, call);
    apply_event(invocation, path, event, true);
    return !event.operation && go_callee_operations(process, call->callee->address) ? ENTER_IN_FULL
                                                                                    : STEP_OVER;
}

static void finish_call(const struct invocation *invocation, struct path *path)
{
    const struct arch *arch = invocation->explorer->view->process->arch;

    go_forget_saved_registers(arch, &path->emulator);
    /* Any other result means that a panic was recovered. */
    if (((struct future_path *)path)->defers)
        emulator_set(&path->emulator, go_argument_register(arch, 0), (struct value){ 0, true });
    ((struct future_path *)path)->defers = false;
}

static void after_step_over(struct invocation *invocation, struct path *path)
{
    struct future_walk *walk = walk_of(invocation);

    if (walk->restores)
        path->emulator = walk->before_call;
    else
        finish_call(invocation, path);
    walk->restores = false;
}

static bool after_call(struct invocation *invocation, struct path *path,
                       const struct invocation *callee)
{
    go_balances_append(locks_of(path), &((const struct future_invocation *)callee)->at_return);
    note_change(invocation, path);
    finish_call(invocation, path);
    return true;
}

static void on_return(struct invocation *invocation, const struct path *path)
{
    struct future_invocation *own = (struct future_invocation *)invocation;
    struct go_balances locks = ((const struct future_path *)path)->locks;

    if (!own->has_returned)
        own->at_return = locks;
    own->has_returned = true;
    for (unsigned i = 0; i < locks.count; i++)
        go_balance_of(&own->at_return, locks.items[i].lock, locks.items[i].reading);
    for (unsigned i = 0; i < own->at_return.count; i++) {
        struct go_balance *all = &own->at_return.items[i];
        const struct go_balance *one = find_balance(&locks, all->lock, all->reading);
        all->released = one ? MIN(all->released, one->released) : 0;
        all->acquired = one ? MAX(all->acquired, one->acquired) : all->acquired;
    }
}

/* A loop's condition is known from memory that others will change before it ends. */
static bool wants_other_ways(struct invocation *invocation)
{
    (void)invocation;
    return true;
}

static const struct visitor visitor = {
    .path_size = sizeof(struct future_path),
    .invocation_size = sizeof(struct future_invocation),
    .most_steps = 12000,
    .most_depth = 4,
    .rations_calls = true,
    .on_step = on_step,
    .redirect = redirect,
    .on_call = on_call,
    .after_step_over = after_step_over,
    .after_call = after_call,
    .on_return = on_return,
    .wants_other_ways = wants_other_ways,
};

static struct go_future run(struct future_walk *walk, struct path *path)
{
    const struct invocation *invocation = explore(&walk->explorer, path, walk->walker->budget);
    const struct future_invocation *result = (const struct future_invocation *)invocation;
    struct go_balances at_return = result->at_return;
    struct go_future future = { walk->seen, invocation->returns || invocation->unfinished,
                                walk->receives };

    for (unsigned i = 0; result->has_returned && i < future.locks.count; i++) {
        struct go_balance *any = &future.locks.items[i];
        const struct go_balance *all = find_balance(&at_return, any->lock, any->reading);
        any->sometimes = !all || !all->released;
        any->acquired = all ? all->acquired : 0;
    }
    explorer_deinit(&walk->explorer);
    return future;
}

struct go_future go_walk_frame(struct go_walker *walker, const struct frame *frame,
                               const struct go_addresses *deferred,
                               const struct go_balances *acquired)
{
    struct future_walk walk = { .explorer = { .visitor = &visitor, .view = walker->view },
                                .walker = walker,
                                .deferred = deferred,
                                .seen = *acquired };
    struct path *path = explorer_start(&walk.explorer, frame);

    if (!frame->exact_pc)
        go_forget_saved_registers(walker->view->process->arch, &path->emulator);
    *locks_of(path) = *acquired;
    return run(&walk, path);
}

struct go_future go_walk_closure(struct go_walker *walker, uint64_t closure)
{
    /* The closure's own frame must not cover the variables that it has captured. */
    static const uint64_t unmapped_stack = UINT64_C(0x7e) << 56;
    const struct arch *arch = walker->view->process->arch;
    struct go_addresses none = { 0 };
    struct future_walk walk = { .explorer = { .visitor = &visitor, .view = walker->view },
                                .walker = walker,
                                .deferred = &none };
    struct frame entry = { .exact_pc = true };

    if (!memory_read_u64(&walker->view->memory, closure, &entry.registers.pc) ||
        !go_function_operations(walker->view->process, entry.registers.pc))
        return (struct go_future){ .returns = true };

    struct path *path = explorer_start(&walk.explorer, &entry);
    emulator_set(&path->emulator, arch->stack_pointer, (struct value){ unmapped_stack, true });
    emulator_set(&path->emulator, go_closure_register(arch), (struct value){ closure, true });
    return run(&walk, path);
}
