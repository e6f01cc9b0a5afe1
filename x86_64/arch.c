#include "x86_64/arch.h"

#include <elf.h>
#include <errno.h>

#include "base/attributes.h"

/* Places in the kernel's struct user_regs_struct. */
enum { SET_RAX = 10, SET_ORIG_RAX = 15, SET_RIP = 16, SET_FS_BASE = 21, SET_WORDS = 27 };
static const uint8_t place_in_set[] = {
    [RAX] = 10, [RDX] = 12, [RCX] = 11, [RBX] = 5, [RSI] = 13, [RDI] = 14, [RBP] = 4, [RSP] = 19,
    [R8] = 9,   [R9] = 8,   [R10] = 7,  [R11] = 6, [R12] = 3,  [R13] = 2,  [R14] = 1, [R15] = 0,
};

/* What a call that the kernel will restart leaves in rax; from its include/linux/errno.h. */
enum { ERESTARTSYS = 512, ERESTARTNOHAND = 514, ERESTART_RESTARTBLOCK = 516 };

static void load_registers(const struct register_set *set, struct registers *ret)
{
    *ret =
        (struct registers){ .pc = set->words[SET_RIP], .thread_pointer = set->words[SET_FS_BASE] };
    for (unsigned number = 0; number < COUNT_OF(place_in_set); number++)
        register_set(ret, number, set->words[place_in_set[number]]);
}

static void stopped_call(const struct register_set *set, const struct memory *memory,
                         struct registers *registers, struct system_call *ret)
{
    int64_t error = (int64_t)-set->words[SET_RAX];
    bool blocked = error == EINTR || (error >= ERESTARTSYS && error <= ERESTART_RESTARTBLOCK);

    (void)memory;
    arch_identify_call(&x86_64_arch, (int)set->words[SET_ORIG_RAX], ret);
    if (!blocked && ret->kind != CALL_YIELD)
        arch_identify_call(&x86_64_arch, -1, ret);
    for (size_t i = 0; i < COUNT_OF(ret->args); i++)
        ret->args[i] = registers->value[x86_64_arch.call_argument_registers[i]];
}

static int ended_call(const struct register_set *set, int64_t *result_ret)
{
    *result_ret = (int64_t)set->words[SET_RAX];
    return (int)set->words[SET_ORIG_RAX];
}

/* The kernel then restarts the call, unless a signal's handler runs: that still gives EINTR. */
static void restart_call(struct register_set *set)
{
    set->words[SET_RAX] = (uint64_t)-ERESTARTNOHAND;
}

/* The kernel's asm/perf_regs.h has these eight as bits 0 to 7, rip as 8, r8 to r15 as 16 to 23. */
enum { SAMPLED_REGISTERS = 0xff01ff };

static void load_sample(const uint64_t *words, struct registers *ret)
{
    static const uint8_t order[] = { RAX, RBX, RCX, RDX, RSI, RDI, RBP, RSP };

    *ret = (struct registers){ .pc = words[COUNT_OF(order)] };
    for (unsigned i = 0; i < COUNT_OF(order); i++) {
        register_set(ret, order[i], words[i]);
        register_set(ret, R8 + i, words[COUNT_OF(order) + 1 + i]);
    }
}

/* The kernel has overwritten the number in rax, so it is taken from the code that set it. */
static int sampled_call(const struct memory *memory, const struct registers *registers)
{
    /* mov $NUMBER, %eax; syscall. The instruction leaves its return address in rcx. */
    uint8_t code[7];
    int32_t number;

    if (registers->value[RCX] != registers->pc ||
        !memory_read(memory, registers->pc - sizeof code, code, sizeof code) || code[0] != 0xb8 ||
        code[5] != 0x0f || code[6] != 0x05)
        return -1;
    memcpy(&number, code + 1, sizeof number);
    return number;
}

static bool step_signal_frame(const struct memory *memory, struct registers *registers)
{
    /* mov $15, %rax; syscall */
    static const uint8_t restorer[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
    /* The stack pointer is at a ucontext_t. Its general registers come in this order, then rip. */
    static const uint8_t order[] = { R8,  R9,  R10, R11, R12, R13, R14, R15,
                                     RDI, RSI, RBP, RBX, RDX, RAX, RCX, RSP };
    enum { CONTEXT_REGISTERS = 40 };
    uint8_t code[sizeof restorer];
    uint64_t saved[COUNT_OF(order) + 1];

    if (!memory_read(memory, registers->pc, code, sizeof code) ||
        memcmp(code, restorer, sizeof code) != 0 || !register_known(registers, RSP) ||
        !memory_read(memory, registers->value[RSP] + CONTEXT_REGISTERS, saved, sizeof saved))
        return false;
    for (size_t i = 0; i < COUNT_OF(order); i++)
        register_set(registers, order[i], saved[i]);
    registers->pc = saved[COUNT_OF(order)];
    return true;
}

/* The length of "ff /2", an indirect call, from its ModRM byte and the byte after; or 0. */
static unsigned indirect_call_length(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    bool has_sib = mode != 3 && base == 4;
    bool absolute = mode == 0 && (has_sib ? sib & 7U : base) == 5;

    if ((modrm >> 3 & 7) != 2)
        return 0;
    return 2 + has_sib + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool follows_call(const struct memory *memory, uint64_t address, uint64_t *target_ret)
{
    enum { LONGEST = 7 };
    uint8_t before[LONGEST + 1] = { 0 };
    const uint8_t *end = before + LONGEST;

    *target_ret = 0;
    if (!memory_read(memory, address - LONGEST, before, LONGEST))
        return false;
    if (end[-5] == 0xe8) {
        int32_t distance;
        memcpy(&distance, end - 4, sizeof distance);
        *target_ret = address + distance;
        return true;
    }
    for (unsigned length = 2; length <= LONGEST; length++) {
        const uint8_t *start = end - length;
        if (start[0] == 0xff && indirect_call_length(start[1], start[2]) == length)
            return true;
    }
    return false;
}

const struct arch x86_64_arch = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,

    .register_count = 16,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .link_register = REGISTER_NONE,
    .result_register = RAX,
    .argument_registers = { RDI, RSI, RDX, RCX, R8, R9 },
    .call_argument_registers = { RDI, RSI, RDX, R10, R8, R9 },
    .call_number_register = RAX,
    .callee_saved = 1 << RBX | 1 << RBP | 1 << RSP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
    .red_zone = 128,

    .register_set_size = SET_WORDS * sizeof(uint64_t),
    .load_registers = load_registers,
    .stopped_call = stopped_call,
    .ended_call = ended_call,
    .restart_call = restart_call,
    .calls = x86_64_calls,

    .sampled_registers = SAMPLED_REGISTERS,
    .load_sample = load_sample,
    .sampled_call = sampled_call,

    .step_signal_frame = step_signal_frame,
    .follows_call = follows_call,
    .decode = x86_64_decode,

    .spinlock_free = 1,
    .glibc_descriptor_tid = 0x2d0,
    .musl_descriptor_tid = 48,
    .pthread_mutex_size = 40,
    .got_relocation = R_X86_64_GLOB_DAT,
    .thread_exit_call = 60,
};
