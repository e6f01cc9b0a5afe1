#include "aarch64/arch.h"

#include <elf.h>
#include <errno.h>

#include "base/linux.h"

/* The kernel's struct user_pt_regs is x0 to x30, sp, pc and pstate. */
enum { SET_PC = 32, SET_WORDS = 34 };
enum { CALL_NUMBER_REGISTER = 8 };

static void load_registers(const struct register_set *set, struct registers *ret)
{
    *ret = (struct registers){ .pc = set->words[SET_PC] };
    for (unsigned number = 0; number <= ARM_SP; number++)
        register_set(ret, number, set->words[number]);
}

static bool is_svc(const struct memory *memory, uint64_t address)
{
    uint32_t word;

    return memory_read_u32(memory, address, &word) && word == 0xd4000001;
}

/*
 * The kernel prepares the restart before it reports a stop: pc is back on the svc and x0 is the
 * first argument again. A call that fails instead leaves pc after the svc, and its first argument
 * is lost.
 */
static void stopped_call(const struct register_set *set, const struct memory *memory,
                         struct registers *registers, struct system_call *ret)
{
    arch_identify_call(&aarch64_arch, (int)set->words[CALL_NUMBER_REGISTER], ret);
    memcpy(ret->args, set->words, sizeof ret->args);
    if (is_svc(memory, registers->pc))
        registers->pc += 4;
    else if (ret->kind != CALL_YIELD || !is_svc(memory, registers->pc - 4))
        arch_identify_call(&aarch64_arch, -1, ret);
}

/* Nothing says that a call has just ended, so this goes by x0 and x8 and can be a coincidence. */
static int ended_call(const struct register_set *set, int64_t *result_ret)
{
    *result_ret = (int64_t)set->words[0];
    return *result_ret == -EINTR ? (int)set->words[CALL_NUMBER_REGISTER] : -1;
}

/* The kernel's asm/perf_regs.h numbers them as its struct user_pt_regs does. */
static void load_sample(const uint64_t *words, struct registers *ret)
{
    struct register_set set = { 0 };

    memcpy(set.words, words, (SET_PC + 1) * sizeof words[0]);
    load_registers(&set, ret);
}

static int sampled_call(const struct memory *memory, const struct registers *registers)
{
    return is_svc(memory, registers->pc - 4) ? (int)registers->value[CALL_NUMBER_REGISTER] : -1;
}

static bool step_signal_frame(const struct memory *memory, struct registers *registers)
{
    /* mov x8, #139; svc 0 */
    static const uint64_t restorer = 0xd4000001d2801168;
    /* Past a siginfo_t, the start of a ucontext_t and the fault address: x0 to x30, sp and pc. */
    enum { CONTEXT_REGISTERS = 312 };
    uint64_t code, saved[SET_PC + 1];

    if (!memory_read_u64(memory, registers->pc, &code) || code != restorer ||
        !register_known(registers, ARM_SP) ||
        !memory_read(memory, registers->value[ARM_SP] + CONTEXT_REGISTERS, saved, sizeof saved))
        return false;
    for (unsigned number = 0; number <= ARM_SP; number++)
        register_set(registers, number, saved[number]);
    registers->pc = saved[SET_PC];
    return true;
}

static bool follows_call(const struct memory *memory, uint64_t address, uint64_t *target_ret)
{
    uint32_t word;

    *target_ret = 0;
    if (address % 4 || !memory_read_u32(memory, address - 4, &word))
        return false;
    if ((word & 0xfc000000) == 0x94000000) { /* bl */
        *target_ret = address - 4 + ((int32_t)(word << 6) >> 4);
        return true;
    }
    return (word & 0xfefff000) == 0xd63f0000; /* blr, or one of its authenticating forms */
}

const struct arch aarch64_arch = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,

    .register_count = 32,
    .stack_pointer = ARM_SP,
    .frame_pointer = ARM_FP,
    .link_register = ARM_LR,
    .result_register = 0,
    .argument_registers = { 0, 1, 2, 3, 4, 5 },
    .call_argument_registers = { 0, 1, 2, 3, 4, 5 },
    .call_number_register = CALL_NUMBER_REGISTER,
    .callee_saved = 0x7ffU << 19 | 1U << ARM_SP, /* x19 to x29 */

    .register_set_size = SET_WORDS * sizeof(uint64_t),
    .thread_pointer_note = NT_ARM_TLS,
    .signature_mask_note = LINUX_NT_ARM_PAC_MASK,
    .load_registers = load_registers,
    .stopped_call = stopped_call,
    .ended_call = ended_call,
    .calls = aarch64_calls,

    .sampled_registers = (UINT64_C(1) << (SET_PC + 1)) - 1,
    .load_sample = load_sample,
    .sampled_call = sampled_call,

    .step_signal_frame = step_signal_frame,
    .follows_call = follows_call,
    .decode = aarch64_decode,
    .inline_helper = aarch64_inline_helper,

    .spinlock_free = 0,
    .descriptor_below_pointer = true,
    .glibc_descriptor_tid = 0xd0,
    .musl_descriptor_tid = 32,
    .pthread_mutex_size = 48,
    .got_relocation = R_AARCH64_GLOB_DAT,
    .thread_exit_call = 93,
};
