#include "tests/emulator/comparison.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

#include "tests/unit/unit.h"

enum {
    MOST_SHOWN = 40,
    MOST_REPEATS = 64,     /* x86 stops after each item of a rep */
    LONGEST_EXCLUSIVE = 8, /* instructions from an ldxr to its stxr */
    ADDRESS_BYTES = 6,     /* above them, aarch64 may put a signature */
};

static bool read_as_at_start(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct comparison *comparison = context;
    uint64_t into = address - comparison->window;

    if (into < comparison->window_size && into + size <= comparison->window_size)
        return memcpy(buffer, comparison->window_bytes + into, size);
    return memory_read(&comparison->tracee.memory, address, buffer, size);
}

void comparison_init(struct comparison *comparison, void (*body)(void), uint64_t seed)
{
    *comparison = (struct comparison){
        .seed = seed,
        .arch = *native_arch,
        .code = { .arch = &comparison->arch, .memory = &comparison->tracee.memory },
        .memory = { read_as_at_start, comparison },
    };
    comparison->arch.inline_helper = NULL;
    tracee_start(&comparison->tracee, body);
}

void comparison_deinit(struct comparison *comparison)
{
    tracee_deinit(&comparison->tracee);
    code_reader_deinit(&comparison->code);
    arena_deinit(&comparison->arena);
}

static void expect(struct comparison *comparison, const char *what, uint64_t which,
                   struct value emulated, uint64_t real)
{
    if (!emulated.known || emulated.bits == real ||
        map_get(&comparison->differing, comparison->last_pc))
        return;
    map_put(&comparison->code.arena, &comparison->differing, comparison->last_pc, comparison);
    if (comparison->differences++ >= MOST_SHOWN)
        return;

    uint8_t bytes[INSTRUCTION_MAX_BYTES] = { 0 };
    size_t length = code_reader_get(&comparison->code, comparison->last_pc)->length;
    assert_true(memory_read(comparison->code.memory, comparison->last_pc, bytes, length));
    printf("after ");
    for (size_t i = 0; i < length; i++)
        printf("%02x", bytes[i]);
    printf(", %s %#" PRIx64 " is %#" PRIx64 " on paper and %#" PRIx64 " on the CPU\n", what, which,
           emulated.bits, real);
}

static void compare_memory(struct comparison *comparison, uint64_t address, size_t size)
{
    uint8_t real[LARGEST_WINDOW];
    const struct emulator *emulator = &comparison->emulator;

    if (!memory_read(&comparison->tracee.memory, address, real, size))
        return;
    for (size_t start = 0; start < size; start += 8) {
        unsigned count = MIN(8, size - start);
        struct value word = emulator_load(emulator, &comparison->memory, address + start, count);
        if (word.known && !memcmp(&word.bits, real + start, count))
            continue;
        for (size_t i = start; i < start + count; i++)
            expect(comparison, "byte", address + i,
                   emulator_load(emulator, &comparison->memory, address + i, 1), real[i]);
    }
}

static bool compare_registers(struct comparison *comparison, const struct emulator *emulator)
{
    struct cpu_state *cpu = &comparison->tracee.cpu;
    /* An instruction that signs a pointer is taken to do nothing. */
    unsigned most =
        code_reader_get(&comparison->code, comparison->last_pc)->count ? 8 : ADDRESS_BYTES;
    bool complete = true;

    for (unsigned number = 0; number < native_arch->register_count; number++) {
        unsigned size = MIN(emulator->known_bytes[number], most);
        expect(comparison, "register", number,
               (struct value){ low_bytes(emulator->slots[number], size), true },
               low_bytes(cpu->registers.value[number], size));
        complete &= emulator->known_bytes[number] == 8;
    }
    for (unsigned i = 0; i < VECTOR_COUNT * VECTOR_LANES; i++) {
        const uint64_t *real = cpu_lane(cpu, i / VECTOR_LANES, i % VECTOR_LANES);
        if (real)
            expect(comparison, "lane", i, emulator_get(emulator, FIRST_LANE + i), *real);
    }
    expect(comparison, "flags under the mask", emulator->flags.known,
           (struct value){ emulator->flags.set & emulator->flags.known, true },
           cpu->flags & emulator->flags.known);
    expect(comparison, "pc from", comparison->last_pc,
           (struct value){ low_bytes(emulator->pc, ADDRESS_BYTES), emulator->pc != 0 },
           low_bytes(cpu->registers.pc, ADDRESS_BYTES));
    return complete;
}

/* Keeps only the overlay. */
static void copy_cpu(struct comparison *comparison)
{
    struct cpu_state *cpu = &comparison->tracee.cpu;
    struct emulator *emulator = &comparison->emulator, before = *emulator;

    emulator_init(emulator, &cpu->registers);
    emulator->stores = before.stores;
    emulator->vectors = before.vectors;
    emulator->flags = (struct flags){ cpu->flags, ALL_FLAGS };
    emulator_set(emulator, DIRECTION, (struct value){ cpu->backwards ? UINT64_MAX : 1, true });
    for (unsigned i = 0; i < VECTOR_COUNT * VECTOR_LANES; i++) {
        const uint64_t *real = cpu_lane(cpu, i / VECTOR_LANES, i % VECTOR_LANES);
        if (real)
            emulator_set_lane(emulator, &comparison->arena, FIRST_LANE + i,
                              (struct value){ *real, true });
    }
}

/* A copy that knows less, and has wrong bits in place of what it does not know. */
static struct emulator forgetful_copy(struct comparison *comparison)
{
    struct emulator copy = comparison->emulator;

    for (unsigned number = 0; number < native_arch->register_count; number++) {
        unsigned size = (unsigned[]){ 0, 0, 1, 4, 8, 8, 8, 8 }[random_below(&comparison->seed, 8)];
        copy.known_bytes[number] = size;
        copy.slots[number] ^= ~low_bytes(UINT64_MAX, size);
    }
    copy.flags.known = random_below(&comparison->seed, ALL_FLAGS + 1);
    copy.flags.set ^= ALL_FLAGS & ~copy.flags.known;
    if (random_below(&comparison->seed, 2))
        copy.vectors = NULL;
    return copy;
}

/* Runs an instruction and goes where it leads. Leaves a pc of 0 if that is unknown. */
static struct step advance(struct comparison *comparison, struct emulator *emulator)
{
    struct step step;

    emulator_step(emulator, &comparison->code, &comparison->memory, &comparison->arena, &step);
    uint64_t target = step.target.known ? step.target.bits : 0;
    if (step.flow == FLOW_BRANCH && step.taken.known)
        emulator_take_branch(emulator, &step, step.taken.bits);
    else if (step.flow == FLOW_BRANCH)
        emulator->pc = 0;
    else if (step.flow == FLOW_CALL)
        emulator_enter_call(emulator, native_arch, &comparison->arena, target);
    else if (step.flow == FLOW_RETURN || step.flow == FLOW_INDIRECT)
        emulator->pc = target;
    return step;
}

/* Goes on from an exclusive load to its store, as far as the code runs straight. */
static void advance_to_store(struct comparison *comparison, struct step *step)
{
    for (int i = 0; i < LONGEST_EXCLUSIVE && step->access.kind != ACCESS_ATOMIC; i++) {
        struct emulator next = comparison->emulator;
        struct step next_step = advance(comparison, &next);
        if (next.pc != comparison->emulator.pc + 4)
            return;
        comparison->last_pc = comparison->emulator.pc;
        comparison->emulator = next;
        *step = next_step;
    }
}

/* The emulator has every exclusive store succeed, and the CPU need not. */
static bool exclusive_store_failed(struct comparison *comparison, const struct step *step)
{
    const struct instruction *instruction = code_reader_get(&comparison->code, comparison->last_pc);

    if (step->access.kind != ACCESS_ATOMIC)
        return false;
    const struct operation *last = &instruction->operations[instruction->count - 1];
    return last->kind == OP_MOVE && last->a.slot == REGISTER_NONE && last->to < REGISTER_COUNT &&
           comparison->tracee.cpu.registers.value[last->to] == 1;
}

/* The emulator does not follow a store through x86's gs, or through a pointer with a tag. */
static bool dropped_store(struct comparison *comparison, const struct step *step)
{
    const struct instruction *instruction = code_reader_get(&comparison->code, comparison->last_pc);

    for (size_t i = 0; i < instruction->count; i++)
        if (instruction->operations[i].kind >= OP_STORE &&
            instruction->operations[i].kind <= OP_COMPARE_AND_SWAP)
            return step->access.kind < ACCESS_STORE || step->access.address >> 56;
    return false;
}

static bool step_whole_instruction(struct tracee *tracee)
{
    uint64_t pc = tracee->cpu.registers.pc;

    for (int i = 0; i < MOST_REPEATS && tracee_step(tracee); i++)
        if (tracee->cpu.registers.pc != pc)
            return true;
    return false;
}

void begin_run(struct comparison *comparison, uint64_t window, size_t size)
{
    arena_deinit(&comparison->arena);
    comparison->emulator = (struct emulator){ 0 };
    comparison->window = window;
    comparison->window_size = size;
    assert_true(memory_read(&comparison->tracee.memory, window, comparison->window_bytes, size));
}

bool compare_step(struct comparison *comparison)
{
    struct tracee *tracee = &comparison->tracee;

    copy_cpu(comparison);
    comparison->last_pc = comparison->emulator.pc;
    struct emulator forgetful = forgetful_copy(comparison);
    advance(comparison, &forgetful);
    struct step step = advance(comparison, &comparison->emulator);
    bool exclusive = step.access.kind == ACCESS_EXCLUSIVE_LOAD;
    if (exclusive)
        advance_to_store(comparison, &step);
    if (!(exclusive ? tracee_run_to(tracee, comparison->emulator.pc)
                    : step_whole_instruction(tracee)) ||
        step.flow == FLOW_STOP || step.flow == FLOW_SYSTEM_CALL ||
        exclusive_store_failed(comparison, &step) || dropped_store(comparison, &step))
        return false;

    comparison->compared++;
    comparison->complete += compare_registers(comparison, &comparison->emulator);
    if (!exclusive)
        compare_registers(comparison, &forgetful);
    if (step.access.kind >= ACCESS_STORE)
        compare_memory(comparison, step.access.address, MIN(step.access.size, LARGEST_WINDOW));
    return true;
}

void end_run(struct comparison *comparison)
{
    compare_memory(comparison, comparison->window, comparison->window_size);
}
