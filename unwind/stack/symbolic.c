#include "unwind/stack/symbolic.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "unwind/elf/function_table.h"

/* Instructions for one walk; for all walks together; and more for each thread that is unwound. */
enum { WALK_ALLOWANCE = 6000, TOTAL_ALLOWANCE = 1000000, THREAD_ALLOWANCE = 1000 };

/* A register's token is an address that no process has, in the middle of a region of its own. */
enum { REGION_BITS = 32 };
static const uint64_t first_region = 0x5a00000000000000;
/* A word's token is its address times an odd number, so no token plus an offset is another. */
static const uint64_t scrambler = 0x9e3779b97f4a7c15, unscrambler = 0xf1de83e19937733d;

struct symbolic_code {
    const struct space *space;
    struct memory memory;
    struct code_reader reader;
    size_t steps;
};

struct symbolic_paths LIST_OF(struct symbolic_path *);

struct walker {
    struct space *space;
    const struct symbolic_walk *walk;
    struct arena arena;
    struct symbolic_paths now, after_calls;
    struct map visited;
    size_t steps;
    bool stopped, exhausted;
};

uint64_t symbolic_register(unsigned number)
{
    return first_region + ((2 * (uint64_t)number + 1) << (REGION_BITS - 1));
}

static unsigned region_of(uint64_t address)
{
    uint64_t region = (address - first_region) >> REGION_BITS;

    return region < REGISTER_COUNT ? region : REGISTER_NONE;
}

struct recipe symbolic_recipe(struct value value)
{
    uint64_t address = value.bits * unscrambler;
    unsigned base = region_of(value.bits), loaded_base = region_of(address);

    if (value.known && base != REGISTER_NONE)
        return recipe_sum(base, (int64_t)(value.bits - symbolic_register(base)));
    if (value.known && loaded_base != REGISTER_NONE)
        return recipe_saved_at(loaded_base, (int64_t)(address - symbolic_register(loaded_base)));
    return (struct recipe){ .kind = RECIPE_NONE };
}

/* Reads only what cannot have changed since the code ran: constants, and pointers to code. */
static bool read_lasting(const struct space *space, uint64_t address, void *buffer, size_t size)
{
    const struct mapping *mapping = space_mapping_at(space, address);
    uint64_t word;

    if (!mapping || !memory_read(space->source.memory, address, buffer, size))
        return false;
    if (!mapping->writable || mapping->executable)
        return true;
    return size == sizeof word && memcpy(&word, buffer, size) && space_has_code_at(space, word);
}

static bool read_token(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct symbolic_code *code = context;
    uint64_t token = address * scrambler;

    if (region_of(address) == REGISTER_NONE)
        return read_lasting(code->space, address, buffer, size);
    return size == sizeof token && memcpy(buffer, &token, size);
}

static void deinit_code(void *code)
{
    code_reader_deinit(&((struct symbolic_code *)code)->reader);
}

static struct symbolic_code *code_of(struct space *space)
{
    if (!space->layout.symbolic) {
        struct symbolic_code *code = space->layout.symbolic =
            arena_new(&space->layout.arena, struct symbolic_code);
        arena_defer(&space->layout.arena, deinit_code, code);
        code->space = space;
        code->memory = (struct memory){ read_token, code };
        code->reader = (struct code_reader){ .arch = space->source.arch, .memory = &code->memory };
    }
    return space->layout.symbolic;
}

void symbolic_begin_thread(struct space *space)
{
    struct symbolic_code *code = space->layout.symbolic;

    if (code)
        code->steps -= MIN(code->steps, THREAD_ALLOWANCE);
}

bool symbolic_is_spent(const struct space *space)
{
    return space->layout.symbolic && space->layout.symbolic->steps >= TOTAL_ALLOWANCE;
}

static struct symbolic_path *add_path(struct walker *walker, struct symbolic_paths *list,
                                      const struct symbolic_path *path)
{
    return *list_add(&walker->arena, list, arena_copy(&walker->arena, path, sizeof *path));
}

/* A call that cannot return may be the last instruction of its function. */
static bool starts_function(struct space *space, uint64_t address)
{
    struct module *module = space_module_at(space, address);
    uint64_t start, end;

    return module && image_function_bounds(module->image, address - module->bias, &start, &end) &&
           start == address - module->bias;
}

static void step_over_call(struct walker *walker, struct symbolic_path *path)
{
    const struct arch *arch = walker->space->source.arch;

    path->calls++;
    path->sp_at_call = emulator_get(&path->emulator, arch->stack_pointer);
    emulator_skip_call(&path->emulator, arch);
    if (!starts_function(walker->space, path->emulator.pc))
        add_path(walker, &walker->after_calls, path);
}

/* Tokens make comparisons meaningless, so both sides of every branch are taken. */
static bool follow(struct walker *walker, struct symbolic_path *path, const struct step *step)
{
    bool has_target = step->target.known && space_has_code_at(walker->space, step->target.bits);

    switch (step->flow) {
    case FLOW_BRANCH:
        if (has_target)
            add_path(walker, &walker->now, path)->emulator.pc = step->target.bits;
        return true;
    case FLOW_INDIRECT:
        path->emulator.pc = step->target.bits;
        return has_target;
    case FLOW_CALL:
        step_over_call(walker, path);
        return false;
    case FLOW_SYSTEM_CALL:
        return !step->target.known ||
               step->target.bits != walker->space->source.arch->thread_exit_call;
    default:
        return step->flow == FLOW_NEXT;
    }
}

static bool is_new(struct walker *walker, const struct emulator *emulator)
{
    /* A loop that moves the stack pointer would otherwise never end. */
    enum { MAX_DEPTHS = 3 };
    struct value sp = emulator_get(emulator, walker->space->source.arch->stack_pointer);
    uint64_t depth = sp.known ? sp.bits : 0;
    struct {
        size_t count;
        uint64_t depths[MAX_DEPTHS];
    } *seen = map_get(&walker->visited, emulator->pc);

    if (!seen) {
        seen = arena_alloc(&walker->arena, 1, sizeof *seen);
        map_put(&walker->arena, &walker->visited, emulator->pc, seen);
    }
    for (size_t i = 0; i < seen->count; i++)
        if (seen->depths[i] == depth)
            return false;
    if (seen->count == MAX_DEPTHS)
        return false;
    seen->depths[seen->count++] = depth;
    return true;
}

static void run_path(struct walker *walker, struct symbolic_path *path)
{
    struct symbolic_code *code = code_of(walker->space);
    struct symbolic_path before;
    struct symbolic_step step = { .before = &before, .after = path, .memory = &code->memory };

    while (is_new(walker, &path->emulator)) {
        walker->exhausted = ++walker->steps > WALK_ALLOWANCE || symbolic_is_spent(walker->space);
        if (walker->exhausted)
            return;
        code->steps++;
        before = *path;
        emulator_step(&path->emulator, &code->reader, &code->memory, &walker->arena, &step.step);
        walker->stopped = walker->walk->visit(&step, walker->walk->context);
        if (walker->stopped || !follow(walker, path, &step.step))
            return;
    }
}

bool symbolic_walk(struct space *space, const struct symbolic_walk *walk)
{
    const struct arch *arch = space->source.arch;
    struct walker walker = { .space = space, .walk = walk };
    struct registers registers = { .pc = walk->start };
    struct symbolic_path first = { 0 };

    for (unsigned number = 0; number < arch->register_count; number++)
        if (arch->callee_saved >> number & 1 || number == arch->link_register)
            register_set(&registers, number, symbolic_register(number));
    registers.value[arch->stack_pointer] += walk->stack_skew;
    emulator_init(&first.emulator, &registers);
    if (walk->after_call)
        step_over_call(&walker, &first);
    else
        add_path(&walker, &walker.now, &first);

    for (size_t next = 0; !walker.stopped && !walker.exhausted;) {
        if (walker.now.count)
            run_path(&walker, walker.now.items[--walker.now.count]);
        else if (next < walker.after_calls.count)
            run_path(&walker, walker.after_calls.items[next++]);
        else
            break;
    }
    arena_deinit(&walker.arena);
    return !walker.exhausted;
}
