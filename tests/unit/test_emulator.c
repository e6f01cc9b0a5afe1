/* Both CPUs' decoders, by what their instructions do when run on paper. */
#include "tests/unit/unit.h"

#include "aarch64/arch.h"
#include "inspector/capture/snapshot.h"
#include "unwind/cpu/emulator.h"
#include "x86_64/arch.h"

enum { CODE = 0x100, WORD = 0x200, OLD_VALUE = 6 };

struct bench {
    uint8_t bytes[0x400];
    struct memory memory;
    struct code_reader code;
    struct emulator emulator;
    struct step step; /* the last one */
};

static bool read_bytes(void *context, uint64_t address, void *buffer, size_t size)
{
    struct bench *bench = context;

    return address + size <= sizeof bench->bytes && memcpy(buffer, bench->bytes + address, size);
}

/* The first argument register points at WORD, which holds OLD_VALUE. No other register is known. */
static struct bench *run(const struct arch *arch, const void *code, size_t size)
{
    static struct bench bench;

    code_reader_deinit(&bench.code);
    bench = (struct bench){ .memory = { read_bytes, &bench },
                            .code = { .arch = arch, .memory = &bench.memory } };
    memcpy(bench.bytes + CODE, code, size);
    bench.bytes[WORD] = OLD_VALUE;
    emulator_init(&bench.emulator, &(struct registers){ .pc = CODE });
    emulator_set(&bench.emulator, arch->argument_registers[0], (struct value){ WORD, true });
    while (bench.emulator.pc < CODE + size && bench.step.flow == FLOW_NEXT)
        emulator_step(&bench.emulator, &bench.code, &bench.memory, &bench.code.arena, &bench.step);
    return &bench;
}

#define ARM(...)                                                                                   \
    run(&aarch64_arch, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }))
#define X86(bytes) run(&x86_64_arch, bytes, sizeof(bytes) - 1)

static uint64_t known(struct value value)
{
    assert_true(value.known);
    return value.bits;
}

static uint64_t register_of(const struct bench *bench, unsigned number)
{
    return known(emulator_get(&bench->emulator, number));
}

static uint64_t atomically_written(const struct bench *bench)
{
    assert_int_equal(bench->step.access.kind, ACCESS_ATOMIC);
    assert_int_equal(bench->step.access.address, WORD);
    return known(bench->step.access.written);
}

static const uint32_t w1_is_5 = 0x528000a1, w2_is_9 = 0x52800122, x3_is_minus_2 = 0x92800023;

TEST(lse_atomics)
{
    assert_int_equal(atomically_written(ARM(w1_is_5, 0xb8618002 /* swpl w1, w2, [x0] */)), 5);
    assert_int_equal(atomically_written(ARM(w1_is_5, 0xb8e10002 /* ldaddal */)), OLD_VALUE + 5);
    const struct bench *bench = ARM(w1_is_5, 0xb8211002 /* ldclr */);
    assert_int_equal(atomically_written(bench), OLD_VALUE & ~5);
    assert_int_equal(register_of(bench, 2), OLD_VALUE);
}

TEST(a_call_of_an_outline_atomic_is_that_one_instruction)
{
    /* bl 1f; brk; 1: bti c; adrp x16; ldrb w16, [x16]; cbz w16, 2f; ldaddal w1, w2, [x0]; ret; 2:
     */
#define HELPER(last) 0xd503245f, 0x90000010, 0x39400210, 0x34000070, 0xb8e10002, last
    const struct bench *bench = ARM(w1_is_5, 0x94000002, 0xd4200000, HELPER(0xd65f03c0));
    assert_int_equal(bench->step.flow, FLOW_STOP);
    assert_int_equal(register_of(bench, 2), OLD_VALUE);
    assert_int_equal(known(emulator_load(&bench->emulator, &bench->memory, WORD, 4)),
                     OLD_VALUE + 5);
    /* A function that goes on after the atomic is no such helper. */
    assert_int_equal(ARM(w1_is_5, 0x94000002, 0xd4200000, HELPER(w2_is_9))->step.flow, FLOW_CALL);
#undef HELPER
}

TEST(a_call_through_a_tls_descriptor_gives_the_offset_and_keeps_the_registers)
{
    /* adrp x0; ldr x2, [x0, 0x118]; add x0, x0, 0x118; blr x2; brk; the descriptor; its function */
#define CALL(function)                                                                             \
    w1_is_5, 0x90000000, 0xf9408c02, 0x91046000, 0xd63f0040, 0xd4200000, CODE + 40, 0, 77, 0,      \
        function, 0xd65f03c0
    const struct bench *bench = ARM(CALL(0xf9400400 /* ldr x0, [x0, 8] */));
    assert_int_equal(bench->step.flow, FLOW_STOP);
    assert_int_equal(register_of(bench, 0), 77);
    assert_int_equal(register_of(bench, 1), 5);
    assert_int_equal(ARM(CALL(w2_is_9))->step.flow, FLOW_CALL);
#undef CALL
}

TEST(a_failing_compare_and_swap_shows_its_intent_and_writes_nothing)
{
    const struct bench *bench = ARM(w1_is_5, w2_is_9, 0x88e1fc02 /* casal w1, w2, [x0] */);
    assert_int_equal(atomically_written(bench), 9);
    assert_int_equal(known(bench->step.access.expected), 5);
    assert_int_equal(register_of(bench, 1), OLD_VALUE);
    assert_int_equal(known(emulator_load(&bench->emulator, &bench->memory, WORD, 4)), OLD_VALUE);

    /* xor eax, eax; mov edx, 1; lock cmpxchg [rdi], edx; jne . */
    bench = X86("\x31\xc0\xba\x01\x00\x00\x00\xf0\x0f\xb1\x17\x75\xfe");
    assert_int_equal(register_of(bench, RAX), OLD_VALUE);
    assert_int_equal(known(bench->step.taken), true);
}

TEST(arm_constants_pairs_and_conditions)
{
    assert_int_equal(register_of(ARM(x3_is_minus_2, 0xf2a24683 /* movk x3, #0x1234, lsl 16 */,
                                     0xd3505c64 /* ubfx x4, x3, #16, #8 */),
                                 4),
                     0x34);
    assert_int_equal(
        register_of(ARM(w1_is_5, w2_is_9, 0x7100143f /* cmp w1, #5 */,
                        0x7a480844 /* ccmp w2, #8, #4, eq */, 0x1a9fd7e0 /* cset w0, gt */),
                    0),
        1);
    assert_int_equal(register_of(ARM(w1_is_5, w2_is_9, x3_is_minus_2, 0xf240007f /* tst x3, #1 */,
                                     0x1a821420 /* csinc w0, w1, w2, ne */),
                                 0),
                     10);

    const struct bench *bench = ARM(w1_is_5, w2_is_9, 0xa9bf0402 /* stp x2, x1, [x0, #-16]! */,
                                    0xa8c10801 /* ldp x1, x2, [x0], #16 */);
    assert_int_equal(register_of(bench, 0), WORD);
    assert_int_equal(register_of(bench, 1), 9);
    assert_int_equal(register_of(bench, 2), 5);
    assert_int_equal(known(ARM(w1_is_5, 0x3617fe21 /* tbz w1, #2 */)->step.taken), false);
    assert_int_equal(ARM(0xd503233f /* paciasp */, 0xd65f0bff /* retaa */)->step.flow, FLOW_RETURN);
}

TEST(x86_parts_of_registers)
{
    /* cmp dword [rdi], 6; sete cl; movzx eax, cl: the rest of rcx is never known */
    const struct bench *bench = X86("\x83\x3f\x06\x0f\x94\xc1\x0f\xb6\xc1");
    assert_int_equal(register_of(bench, RAX), 1);
    assert_false(emulator_get(&bench->emulator, RCX).known);
    /* mov eax, [rdi]; or ah, 1 */
    assert_int_equal(register_of(X86("\x8b\x07\x80\xcc\x01"), RAX), 0x100 + OLD_VALUE);
    /* lock btr qword [rdi], 1 */
    assert_int_equal(atomically_written(X86("\xf0\x48\x0f\xba\x37\x01")), OLD_VALUE & ~2);
}

TEST(what_is_not_modelled_becomes_unknown)
{
    /* mov eax, 1; crc32 eax, eax */
    assert_false(
        emulator_get(&X86("\xb8\x01\x00\x00\x00\xf2\x0f\x38\xf1\xc0")->emulator, RAX).known);
    /* movups [rdi], xmm0; mov eax, [rdi] */
    assert_false(emulator_get(&X86("\x0f\x11\x07\x8b\x07")->emulator, RAX).known);
}

static enum call_kind restarted(const char *sleeps_in, uint64_t first, uint64_t second,
                                uint64_t third, uint64_t fourth)
{
    struct system_call call = { .kind = CALL_RESTART, .args = { first, second, third, fourth } };

    recover_restarted_call(&x86_64_arch, sleeps_in, &call);
    return call.kind;
}

TEST(a_restarted_call_is_recovered_with_or_without_its_kernel_function)
{
    enum { POINTER = 0x7ffd0000 };

    assert_int_equal(restarted("futex_wait_queue", POINTER, 0, 1, POINTER), CALL_FUTEX);
    assert_int_equal(restarted("poll_schedule_timeout", POINTER, 1, 500, POINTER), CALL_POLL);
    assert_int_equal(restarted("__arm64_sys_restart_syscall", 0, 0, POINTER, 0), CALL_CLOCK_SLEEP);
    assert_int_equal(restarted(NULL, POINTER, 0x189, 0, POINTER), CALL_FUTEX);
    assert_int_equal(restarted(NULL, POINTER, 2, 500, POINTER), CALL_POLL);
    assert_int_equal(restarted(NULL, POINTER, 0, 0, 0), CALL_SLEEP);
    /* A pointer is no count of descriptors, and a small number is no futex's timeout. */
    assert_int_equal(restarted(NULL, POINTER, POINTER, 0, 0), CALL_SLEEP);
    assert_int_equal(restarted(NULL, POINTER, 9, 500, 100), CALL_POLL);
    assert_int_equal(restarted("hrtimer_nanosleep", POINTER, 2, 500, 0), CALL_SLEEP);
}

TEST(a_remainder_is_worked_out_unless_the_dividend_is_wide_or_the_divisor_zero)
{
    /* mov w1, 17; mov w2, 5; udiv w3, w1, w2; msub w4, w3, w2, w1 */
    assert_int_equal(register_of(ARM(0x52800221, 0x528000a2, 0x1ac20823, 0x1b028464), 4), 2);
    /* mov eax, 17; xor edx, edx; mov ecx, 5; div ecx */
    assert_int_equal(register_of(X86("\xb8\x11\0\0\0\x31\xd2\xb9\x05\0\0\0\xf7\xf1"), RDX), 2);
    /* The same with edx unknown, and then with a divisor of 0. */
    assert_false(emulator_get(&X86("\xb8\x11\0\0\0\xb9\x05\0\0\0\xf7\xf1")->emulator, RDX).known);
    assert_false(emulator_get(&X86("\xb8\x11\0\0\0\x31\xd2\x31\xc9\xf7\xf1")->emulator, RAX).known);
}

/* The third process and later ones get an instruction that was moved, and not decoded. */
static void assert_moves(const struct arch *arch, const void *bytes, size_t size)
{
    const uint64_t addresses[] = { 0x401234, 0x401234, 0x7f0000005234, 0x55550000a234, 0x1234 };
    struct decode_cache cache = { 0 };

    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        const struct instruction *got =
            decode_cached(&cache, arch, bytes, size, addresses[i], &cache.arena);
        const struct instruction *wanted =
            decode_cached(NULL, arch, bytes, size, addresses[i], &cache.arena);
        assert_int_equal(got->length, size);
        assert_int_equal(got->count, wanted->count);
        for (unsigned k = 0; k < got->count; k++) {
            assert_int_equal(got->operations[k].a.offset, wanted->operations[k].a.offset);
            assert_int_equal(got->operations[k].b.offset, wanted->operations[k].b.offset);
            assert_int_equal(got->operations[k].c.offset, wanted->operations[k].c.offset);
        }
    }
    assert_int_equal(cache.by_bytes.count, 1);
    arena_deinit(&cache.arena);
}

TEST(an_instruction_from_another_process_is_moved_to_its_address)
{
    assert_moves(&x86_64_arch, "\xe8\x10\0\0\0", 5);                /* call */
    assert_moves(&x86_64_arch, "\xc7\x05\x10\0\0\0\x07\0\0\0", 10); /* mov [rip + 16], 7 */
    assert_moves(&x86_64_arch, "\xb8\x34\x12\x40\0", 5);            /* mov eax, 0x401234 */
    assert_moves(&aarch64_arch, (uint32_t[]){ 0xb0000000 }, 4);     /* adrp */
    assert_moves(&aarch64_arch, (uint32_t[]){ 0x34000080 }, 4);     /* cbz */
}

RUN_TESTS(
    cmocka_unit_test(an_instruction_from_another_process_is_moved_to_its_address),
    cmocka_unit_test(a_remainder_is_worked_out_unless_the_dividend_is_wide_or_the_divisor_zero),
    cmocka_unit_test(lse_atomics),
    cmocka_unit_test(a_call_of_an_outline_atomic_is_that_one_instruction),
    cmocka_unit_test(a_call_through_a_tls_descriptor_gives_the_offset_and_keeps_the_registers),
    cmocka_unit_test(a_failing_compare_and_swap_shows_its_intent_and_writes_nothing),
    cmocka_unit_test(arm_constants_pairs_and_conditions), cmocka_unit_test(x86_parts_of_registers),
    cmocka_unit_test(what_is_not_modelled_becomes_unknown),
    cmocka_unit_test(a_restarted_call_is_recovered_with_or_without_its_kernel_function))
