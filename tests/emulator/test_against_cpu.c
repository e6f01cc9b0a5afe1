/*
 * Whatever the emulator calls known must be what this CPU computes. $HANGTRACE_SEED chooses other
 * inputs, and $HANGTRACE_PATIENCE divides the work for a slow machine. A difference is shown with
 * the bytes of its instruction.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/list.h"
#include "tests/emulator/comparison.h"
#include "tests/emulator/workload.h"
#include "tests/unit/unit.h"

static struct comparison comparison;

static unsigned setting(const char *name)
{
    const char *text = getenv(name);

    return (text ? strtoul(text, NULL, 0) : 0) ?: 1;
}

static uint64_t below(uint64_t limit)
{
    return random_below(&comparison.seed, limit);
}

/* An emulator that knew nothing would never differ. */
static void finish(unsigned least_compared, unsigned least_percent_complete)
{
    printf("%u steps compared, and %u left all general registers known\n", comparison.compared,
           comparison.complete);
    comparison_deinit(&comparison);
    assert_int_equal(comparison.differences, 0);
    assert_true(comparison.compared >= least_compared);
    assert_true(100 * comparison.complete >= least_percent_complete * comparison.compared);
}

static uint64_t work(uint64_t x)
{
    return workload_O0(workload_Os(workload_O3(x)));
}

static void work_forever(void)
{
    for (uint64_t x = comparison.seed;;)
        x = work(x);
}

TEST(a_running_program)
{
    enum { RUN_STEPS = 150, CALLERS_STACK = 1024 };
    unsigned runs = 200 / setting("HANGTRACE_PATIENCE");
    const struct registers *registers = &comparison.tracee.cpu.registers;

    /* Binds libc's functions first, so that the steps are not spent in the loader. */
    for (uint64_t x = 0; x < 50; x++)
        work(x);
    comparison_init(&comparison, work_forever, setting("HANGTRACE_SEED"));
    for (unsigned run = 0; run < runs; run++) {
        int steps = 0;
        begin_run(&comparison,
                  registers->value[native_arch->stack_pointer] + CALLERS_STACK - LARGEST_WINDOW,
                  LARGEST_WINDOW);
        while (steps < RUN_STEPS && compare_step(&comparison))
            steps++;
        if (steps == RUN_STEPS)
            end_run(&comparison);
    }
    finish(runs * RUN_STEPS / 2, 97);
}

/* Instructions with the same operations. Trying each shape equally often brings out rare ones. */
struct shape LIST_OF(uint64_t);

struct catalogue {
    struct arena arena;
    struct map by_hash;
    struct LIST_OF(struct shape *) shapes;
};

static uint64_t mix(uint64_t hash, uint64_t more)
{
    return (hash + more + 1) * 0x100000001b3;
}

/* 0 for what must not be run on made-up registers. */
static uint64_t shape_hash(const struct instruction *instruction, const uint8_t *bytes)
{
    uint64_t hash = instruction->length;

    for (size_t i = 0; i < instruction->count; i++) {
        const struct operation *operation = &instruction->operations[i];
        if (operation->kind == OP_SYSTEM_CALL || operation->kind == OP_TRAP)
            return 0;
        hash = mix(mix(mix(mix(hash, operation->kind), operation->size), operation->condition),
                   operation->element);
        hash = mix(hash, (operation->a.slot >= REGISTER_COUNT) +
                             2 * (operation->b.slot >= REGISTER_COUNT));
    }
    /* Their operations say little, but on both CPUs these bytes hold some of the opcode. */
    if ((instruction->unmodelled || instruction->computes_in_vectors) && instruction->length > 3)
        hash = mix(mix(hash, bytes[2] >> 3), bytes[3] >> 3);
    return hash;
}

static void add_function(struct catalogue *catalogue, uint64_t address, uint64_t end)
{
    struct instruction instruction;

    for (; address < end; address += instruction.length) {
        const uint8_t *bytes = (const uint8_t *)address;
        if (!native_arch->decode(bytes, end - address, address, &instruction))
            return;
        uint64_t hash = shape_hash(&instruction, bytes);
        struct shape *shape = map_get(&catalogue->by_hash, hash);
        if (!shape) {
            shape = arena_new(&catalogue->arena, struct shape);
            map_put(&catalogue->arena, &catalogue->by_hash, hash, shape);
            if (hash)
                list_add(&catalogue->arena, &catalogue->shapes, shape);
        }
        list_add(&catalogue->arena, shape, address);
    }
}

/* The start of .eh_frame_hdr as linkers write it. It tells code from the data that lies beside it.
 */
struct function_index {
    uint32_t encodings, frames, count;
    struct {
        int32_t start, frame;
    } functions[];
};

static int add_library(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                       void *catalogue)
{
    if (!string_matches(library->dlpi_name, "*/libc.so* */libstdc++.so* */libgcc_s.so*"))
        return 0;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        uint64_t base = library->dlpi_addr + library->dlpi_phdr[i].p_vaddr;
        const struct function_index *index = (const struct function_index *)base;
        if (library->dlpi_phdr[i].p_type != PT_GNU_EH_FRAME)
            continue;
        for (size_t next = 1; next < index->count; next++)
            add_function(catalogue, base + index->functions[next - 1].start,
                         base + index->functions[next].start);
    }
    return 0;
}

enum { PLAYGROUND_WORDS = 256, POOL_SIZE = 6 };
static _Alignas(64) uint64_t playground[PLAYGROUND_WORDS];

static uint64_t playground_pointer(uint64_t alignment)
{
    return (uintptr_t)playground +
           (sizeof playground / 4 + below(sizeof playground / 2)) / alignment * alignment;
}

static uint64_t awkward_value(void)
{
    switch (below(8)) {
    case 0:
        return below(3) - 1;
    case 1:
        return below(70);
    case 2:
        return (UINT64_C(1) << ((8 << below(4)) - 1)) - below(2);
    case 3:
        return -(UINT64_C(1) << below(64));
    case 4:
        return below(UINT32_MAX) << 32 | below(UINT32_MAX);
    default:
        return playground_pointer(below(4) ? 64 : 1);
    }
}

/* Values come from a small pool, so that they are often equal. */
static void make_up_state(struct tracee *tracee, uint64_t pc)
{
    struct cpu_state *cpu = &tracee->cpu;
    uint64_t pool[POOL_SIZE];

    for (size_t i = 0; i < POOL_SIZE; i++)
        pool[i] = awkward_value();
    for (unsigned number = 0; number < native_arch->register_count; number++)
        cpu->registers.value[number] = pool[below(POOL_SIZE)];
    for (unsigned i = 0; i < VECTOR_COUNT * VECTOR_LANES; i++) {
        uint64_t *lane = cpu_lane(cpu, i / VECTOR_LANES, i % VECTOR_LANES);
        if (lane)
            *lane = pool[below(POOL_SIZE)];
    }
    for (size_t i = 0; i < PLAYGROUND_WORDS; i++)
        playground[i] = pool[below(POOL_SIZE)];
    cpu->registers.value[native_arch->stack_pointer] = playground_pointer(64);
    cpu->registers.pc = pc;
    cpu->flags = below(ALL_FLAGS + 1);
    cpu->backwards = native_arch->elf_machine == EM_X86_64 && !below(4);
    tracee_set_cpu(tracee);
    tracee_write(tracee, (uintptr_t)playground, playground, sizeof playground);
}

TEST(each_shape_of_instruction_in_the_libraries_on_made_up_values)
{
    unsigned trials = 20000 / setting("HANGTRACE_PATIENCE");
    struct catalogue catalogue = { 0 };

    assert_non_null(dlopen("libstdc++.so.6", RTLD_LAZY));
    dl_iterate_phdr(add_library, &catalogue);
    comparison_init(&comparison, abort, setting("HANGTRACE_SEED"));
    struct cpu_state first = comparison.tracee.cpu;
    printf("%zu shapes\n", catalogue.shapes.count);
    for (unsigned trial = 0; trial < trials; trial++) {
        const struct shape *shape = catalogue.shapes.items[below(catalogue.shapes.count)];
        comparison.tracee.cpu = first;
        make_up_state(&comparison.tracee, shape->items[below(shape->count)]);
        begin_run(&comparison, (uintptr_t)playground, sizeof playground);
        if (compare_step(&comparison))
            end_run(&comparison);
    }
    arena_deinit(&catalogue.arena);
    finish(trials / 4, 75);
}

RUN_TESTS(cmocka_unit_test(a_running_program),
          cmocka_unit_test(each_shape_of_instruction_in_the_libraries_on_made_up_values))
