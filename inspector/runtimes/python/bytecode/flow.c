#include "inspector/runtimes/python/bytecode/flow.h"

/* A search in which each instruction collects a set of states, and is visited as that grows. */
struct flow {
    struct arena *arena;
    const struct python_bytecode *bytecode;
    uint8_t *states;
    struct LIST_OF(int) pending;
};

static struct flow start_flow(const struct python_bytecode *bytecode, struct arena *arena)
{
    return (struct flow){ .arena = arena,
                          .bytecode = bytecode,
                          .states = arena_array(arena, bytecode->instructions.count, uint8_t) };
}

static void reach(struct flow *flow, int index, unsigned states)
{
    if ((size_t)index >= flow->bytecode->instructions.count || !(states & ~flow->states[index]))
        return;
    flow->states[index] |= states;
    list_add(flow->arena, &flow->pending, index);
}

static void go_on(struct flow *flow, int index, unsigned if_jumping, unsigned otherwise)
{
    const struct python_instruction *instruction = &flow->bytecode->instructions.items[index];

    if (instruction->operation != PY_OPEN_BLOCK)
        reach(flow, instruction->target, if_jumping);
    if (python_falls_through(instruction))
        reach(flow, index + 1, otherwise);
}

static unsigned after_release(unsigned states)
{
    return (states & LOCK_ACQUIRED ? LOCK_UNTOUCHED : 0) |
           (states & ~LOCK_ACQUIRED ? LOCK_GIVEN_UP : 0);
}

/* If it may fail, only a test of its result tells. */
static void pass_acquire(struct flow *flow, const struct python_lock_call *acquire, unsigned before)
{
    const struct python_call *call = acquire->call;
    enum python_operation next = call->next == NO_INSTRUCTION
                                     ? PY_OTHER
                                     : flow->bytecode->instructions.items[call->next].operation;
    unsigned failed = acquire->may_fail ? before : 0;

    if (next == PY_IF_TRUE)
        go_on(flow, call->next, LOCK_ACQUIRED, failed);
    else if (next == PY_IF_FALSE)
        go_on(flow, call->next, failed, LOCK_ACQUIRED);
    else
        go_on(flow, call->at, LOCK_ACQUIRED | failed, LOCK_ACQUIRED | failed);
}

/* We know only the value that a variable has now, so an earlier acquire was of another lock. */
static bool rebinds_lock(const struct python_bytecode *bytecode,
                         const struct python_lock_calls *calls,
                         const struct python_instruction *store)
{
    list_each(item, calls) {
        const struct python_instruction *load = &bytecode->instructions.items[item->call->first];
        if (load->operation == PY_LOAD_LOCAL && load->argument == store->argument)
            return true;
    }
    return false;
}

unsigned python_lock_states(const struct python_bytecode *bytecode,
                            const struct python_lock_calls *calls, int from, unsigned initial,
                            int to)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct flow flow = start_flow(bytecode, &arena);
    struct map call_at = { 0 };

    list_each(item, calls)
        map_put(&arena, &call_at, item->call->at, item);
    reach(&flow, from, initial);
    while (flow.pending.count) {
        int index = flow.pending.items[--flow.pending.count];
        const struct python_instruction *instruction = &bytecode->instructions.items[index];
        const struct python_lock_call *call = map_get(&call_at, index);
        unsigned states = index == from ? initial : flow.states[index];

        reach(&flow, instruction->handler, states);
        if (call && !call->releases) {
            pass_acquire(&flow, call, states);
            continue;
        }
        if (call)
            states = after_release(states);
        else if (instruction->operation == PY_STORE_LOCAL &&
                 rebinds_lock(bytecode, calls, instruction))
            states = initial;
        go_on(&flow, index, states, states);
    }
    return (size_t)to < bytecode->instructions.count ? flow.states[to] : 0;
}

bool python_may_keep_lock(const struct python_bytecode *bytecode,
                          const struct python_lock_calls *calls, int from)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct flow flow = start_flow(bytecode, &arena);

    /* The search does not enter an instruction that has its state already. */
    list_each(item, calls)
        if (item->releases && (size_t)item->call->at < bytecode->instructions.count)
            flow.states[item->call->at] = LOCK_ACQUIRED;
    reach(&flow, from, LOCK_ACQUIRED);
    while (flow.pending.count) {
        int index = flow.pending.items[--flow.pending.count];
        if (bytecode->instructions.items[index].operation == PY_RETURN)
            return true;
        go_on(&flow, index, LOCK_ACQUIRED, LOCK_ACQUIRED);
    }
    return false;
}

const bool *python_reachable(const struct python_bytecode *bytecode, int from, struct arena *arena)
{
    struct flow flow = start_flow(bytecode, arena);
    bool *reachable = arena_array(arena, bytecode->instructions.count, bool);

    if ((size_t)from < bytecode->instructions.count)
        go_on(&flow, from, 1, 1);
    while (flow.pending.count) {
        int index = flow.pending.items[--flow.pending.count];
        reachable[index] = true;
        go_on(&flow, index, 1, 1);
    }
    return reachable;
}
