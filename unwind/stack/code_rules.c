#include "unwind/stack/code_rules.h"

#include "unwind/stack/symbolic.h"
#include "unwind/symbols/symbols.h"

enum question { QUESTION_EXITS, QUESTION_PROLOGUE, QUESTION_CALLS };

/* Where an answer is kept: with the image, if it holds for every process. */
struct memo {
    struct arena *arena;
    struct map *answers;
    uint64_t key;
};

static struct memo memo_for(struct space *space, enum question question, uint64_t entry,
                            struct resume_point point)
{
    struct module *module = question == QUESTION_CALLS ? NULL : space_module_at(space, point.pc);
    bool shared = module && entry >= module->start && entry < module->end;
    uint64_t bias = shared ? module->bias : 0;
    const uint64_t facts[] = { question, entry - bias, point.pc - bias, point.after_call };
    uint64_t key = hash_bytes(0, facts, sizeof facts);

    if (shared)
        return (struct memo){ &module->image->arena, &module->image->code_rules, key };
    return (struct memo){ &space->layout.arena, &space->layout.code_rules, key };
}

/* An answer is not cached if the budget ran out: a later look may complete it. */
static void remember(const struct space *space, struct memo memo, const void *answer)
{
    if (!symbolic_is_spent(space))
        map_put(memo.arena, memo.answers, memo.key, answer);
}

static int64_t return_address_size(const struct arch *arch)
{
    return arch->link_register == REGISTER_NONE ? sizeof(uint64_t) : 0;
}

struct frame_rule rule_at_entry(const struct arch *arch)
{
    int64_t pushed = return_address_size(arch);

    return (struct frame_rule){
        .cfa = recipe_sum(arch->stack_pointer, pushed),
        .return_address =
            pushed ? recipe_saved_at(BASE_CFA, -pushed) : recipe_sum(arch->link_register, 0),
        .unchanged = arch->callee_saved,
    };
}

struct exit_search {
    const struct arch *arch;
    struct arena *arena;
    struct exits *exits;
    const struct frame_rule *doubtful;
};

static bool same_sum(const struct recipe *a, const struct recipe *b)
{
    return a->kind == b->kind && a->base == b->base && a->offset == b->offset;
}

static bool rule_at_return(const struct arch *arch, const struct symbolic_step *step,
                           struct frame_rule *rule)
{
    const struct emulator *emulator = &step->after->emulator;

    rule->cfa = symbolic_recipe(emulator_get(emulator, arch->stack_pointer));
    rule->return_address = symbolic_recipe(step->step.target);
    for (unsigned number = 0; number < arch->register_count; number++) {
        struct recipe recipe = symbolic_recipe(emulator_get(emulator, number));
        if (number != arch->stack_pointer && arch->callee_saved >> number & 1)
            rule_restore(rule, number, recipe);
    }
    return rule->cfa.kind == RECIPE_SUM && rule->return_address.kind != RECIPE_NONE;
}

/*
 * Running past a call that never returns leads into the next function, whose return seems to need
 * no frame at all. A real caller has one, if only to keep the stack aligned.
 */
static bool seems_frameless(const struct arch *arch, const struct symbolic_path *path)
{
    struct value sp = emulator_get(&path->emulator, arch->stack_pointer);

    return path->calls && path->sp_at_call.known &&
           sp.bits - path->sp_at_call.bits == (uint64_t)return_address_size(arch);
}

static bool note_exit(const struct symbolic_step *step, void *context)
{
    struct exit_search *search = context;
    struct exits *exits = search->exits;

    if (step->step.flow == FLOW_SYSTEM_CALL && step->step.target.known &&
        step->step.target.bits == search->arch->thread_exit_call && step->after->calls <= 1)
        exits->ends_thread = true;
    if (step->step.flow != FLOW_RETURN)
        return false;

    struct frame_rule rule = { 0 };
    if (!rule_at_return(search->arch, step, &rule))
        return false;
    if (seems_frameless(search->arch, step->after)) {
        search->doubtful = search->doubtful ?: rule_keep(search->arena, &rule);
        return false;
    }
    for (size_t i = 0; i < exits->count; i++)
        if (same_sum(&exits->rules[i]->cfa, &rule.cfa))
            return true;
    exits->rules[exits->count++] = rule_keep(search->arena, &rule);
    return !step->after->calls || exits->count == MAX_EXITS - 1;
}

const struct exits *code_exits(struct space *space, struct resume_point from)
{
    static const struct exits unknown;
    struct memo memo = memo_for(space, QUESTION_EXITS, from.pc, from);
    struct exit_search search = { space->source.arch, memo.arena, map_get(memo.answers, memo.key),
                                  NULL };

    if (search.exits)
        return search.exits;
    if (symbolic_is_spent(space))
        return &unknown;
    search.exits = arena_new(memo.arena, struct exits);
    symbolic_walk(space,
                  &(struct symbolic_walk){ from.pc, from.after_call, 0, note_exit, &search });
    if (search.doubtful)
        search.exits->rules[search.exits->count++] = search.doubtful;
    remember(space, memo, search.exits);
    return search.exits;
}

struct prologue_search {
    const struct arch *arch;
    struct resume_point to;
    uint64_t cfa; /* as a token */
    bool arrived;
    struct prologue prologue;
    struct frame_rule rule;
};

/* How far `value` is below the CFA; or -1 if it is no place on the stack. */
static int64_t depth_of(const struct prologue_search *search, struct value value)
{
    struct recipe recipe = symbolic_recipe(value);

    if (recipe.kind != RECIPE_SUM || recipe.base != search->arch->stack_pointer ||
        value.bits > search->cfa)
        return -1;
    return (int64_t)(search->cfa - value.bits);
}

/* Registers are saved at the top of a frame, or on aarch64 at its bottom. */
static struct recipe find_saved(const struct prologue_search *search,
                                const struct emulator *emulator, const struct memory *memory,
                                unsigned number, int64_t size)
{
    /* Bytes searched at each end. All the registers that a call preserves take 160 on aarch64. */
    enum { EDGE = 256 };
    struct value value = emulator_get(emulator, number);
    bool held = value.known && value.bits == symbolic_register(number);

    for (int64_t depth = 8; depth <= size; depth += 8) {
        if (depth > EDGE && depth < size - EDGE)
            depth = size - EDGE;
        struct value word = emulator_load(emulator, memory, search->cfa - depth, sizeof(uint64_t));
        if (!word.known || word.bits != symbolic_register(number))
            continue;
        /* In both places: another path may have changed the register, or never have saved it. */
        if (held && number != search->arch->link_register)
            return (struct recipe){ .kind = RECIPE_NONE };
        return recipe_saved_at(BASE_CFA, -depth);
    }
    return held ? recipe_sum(number, 0) : (struct recipe){ .kind = RECIPE_NONE };
}

static void arrive(struct prologue_search *search, const struct emulator *emulator,
                   const struct memory *memory)
{
    /* If the frame's size is unknown, saved registers are sought this far past the frame record. */
    enum { SAVE_AREA = 256 };
    const struct arch *arch = search->arch;
    struct frame_rule *rule = &search->rule;
    int64_t size = depth_of(search, emulator_get(emulator, arch->stack_pointer));
    int64_t record = depth_of(search, emulator_get(emulator, arch->frame_pointer));
    int64_t extent = size >= 0 ? size : record + SAVE_AREA;

    if (size < 0 && record < 0)
        return;
    search->arrived = true;
    struct value saved = emulator_load(emulator, memory, search->cfa - record, sizeof(uint64_t));
    search->prologue.has_frame_record =
        record > 0 && saved.known && saved.bits == symbolic_register(arch->frame_pointer);
    search->prologue.size = size < 0 ? 0 : size;
    *rule = rule_at_entry(arch);
    rule->unchanged = 0;
    rule->from_entry = true;
    rule->cfa =
        size >= 0 ? recipe_sum(arch->stack_pointer, size) : recipe_sum(arch->frame_pointer, record);
    if (arch->link_register != REGISTER_NONE)
        rule->return_address = find_saved(search, emulator, memory, arch->link_register, extent);
    for (unsigned number = 0; number < arch->register_count; number++)
        if (number != arch->stack_pointer && arch->callee_saved >> number & 1)
            rule_restore(rule, number, find_saved(search, emulator, memory, number, extent));
}

static bool note_arrival(const struct symbolic_step *step, void *context)
{
    struct prologue_search *search = context;
    const struct emulator *before = &step->before->emulator, *after = &step->after->emulator;
    unsigned sp = search->arch->stack_pointer;
    bool here = search->to.after_call ? step->step.flow == FLOW_CALL && after->pc == search->to.pc
                                      : before->pc == search->to.pc;
    int64_t depth = depth_of(search, emulator_get(before, sp));

    if (here && !search->arrived)
        arrive(search, before, step->memory);
    else if (here && depth != search->prologue.size && !step->before->calls)
        search->prologue.variable = true;
    if (depth < 0)
        search->prologue.variable = true;
    if (step->step.flow == FLOW_INDIRECT && !step->step.target.known)
        search->prologue.unsure = true;
    /* Only a function with a frame pointer can go on to grow its frame. */
    return search->arrived &&
           depth_of(search, emulator_get(before, search->arch->frame_pointer)) < 0 && here;
}

static void trace_prologue(struct space *space, uint64_t entry, int64_t alignment,
                           struct prologue_search *search)
{
    const struct arch *arch = search->arch;
    int64_t skew = alignment - return_address_size(arch);

    search->cfa = symbolic_register(arch->stack_pointer) + alignment;
    if (!symbolic_walk(space, &(struct symbolic_walk){ entry, false, skew, note_arrival, search }))
        search->prologue.unsure = true;
}

const struct prologue *code_prologue(struct space *space, uint64_t entry, struct resume_point to)
{
    /* Aligned to 16 bytes, as the ABI demands, and to nothing larger. */
    enum { ODD_ALIGNMENT = 4096 - 16 };
    static const struct prologue unknown = { .unsure = true };
    struct memo memo = memo_for(space, QUESTION_PROLOGUE, entry, to);
    struct prologue *prologue = map_get(memo.answers, memo.key);

    if (prologue)
        return prologue;
    if (symbolic_is_spent(space))
        return &unknown;

    struct prologue_search search = { .arch = space->source.arch, .to = to }, skewed = search;
    trace_prologue(space, entry, 0, &search);
    prologue = arena_copy(memo.arena, &search.prologue, sizeof *prologue);
    if (search.arrived && search.rule.return_address.kind != RECIPE_NONE) {
        prologue->rule = rule_keep(memo.arena, &search.rule);
        /* A function that aligns its stack has a frame whose size depends on where it starts. */
        trace_prologue(space, entry, ODD_ALIGNMENT, &skewed);
        if (skewed.prologue.size != prologue->size) {
            prologue->variable = true;
            prologue->size = 0;
        }
    }
    remember(space, memo, prologue);
    return prologue;
}

struct found_call {
    uint64_t target, return_address;
};

struct call_search {
    struct arena arena;
    struct LIST_OF(struct found_call) calls;
};

static bool note_call(const struct symbolic_step *step, void *context)
{
    struct call_search *search = context;

    if (step->step.flow == FLOW_CALL && step->step.target.known)
        list_add(&search->arena, &search->calls,
                 (struct found_call){ step->step.target.bits, step->after->emulator.pc });
    return false;
}

const struct call_sites *code_calls_to(struct space *space, uint64_t entry, struct resume_point to)
{
    struct memo memo = memo_for(space, QUESTION_CALLS, entry, to);
    struct call_sites *sites = map_get(memo.answers, memo.key);
    struct call_search search = { 0 };
    uint64_t callee = 0, end;

    if (sites)
        return sites;
    sites = arena_new(memo.arena, struct call_sites);
    symbolic_walk(space, &(struct symbolic_walk){ entry, false, 0, note_call, &search });
    if (space_function_bounds(space, to.pc - to.after_call, &callee, &end))
        list_each(call, &search.calls)
            if (call->target == callee)
                list_add(memo.arena, sites, call->return_address);
    /* It may get there through the PLT, or a tail call. */
    if (!sites->count)
        list_each(call, &search.calls)
            if (code_prologue(space, call->target, to)->rule)
                list_add(memo.arena, sites, call->return_address);
    arena_deinit(&search.arena);
    remember(space, memo, sites);
    return sites;
}
