#include "tests/emulator/tracee.h"

#include <elf.h>
#include <sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/unit.h"

static size_t transfer_set(const struct tracee *tracee, int request, uintptr_t note, void *set,
                           size_t size)
{
    struct iovec buffer = { set, size };

    assert_int_equal(ptrace(request, tracee->pid, note, &buffer), 0);
    return buffer.iov_len;
}

#ifdef __x86_64__
#include <cpuid.h>

#include "x86_64/arch.h"

const struct arch *const native_arch = &x86_64_arch;
enum { VECTOR_NOTE = NT_X86_XSTATE, BREAKPOINT = 0xcc };
/* Words of the xsave area, and the numbers of its parts. */
enum { XMM_WORD = 20, ENABLED_WORD = 58, IN_USE_WORD = 64 };
enum { XMM_PART = 1, YMM_PART, ZMM_PART = 6, EXTRA_ZMM_PART };
/* The place in rflags of each FLAG_ bit, from the lowest. */
static const unsigned flag_places[] = { 11, 0, 6, 7 };
enum { DIRECTION_PLACE = 10 };

static uint64_t *saved_part(struct cpu_state *cpu, unsigned part, unsigned word)
{
    static unsigned offsets[EXTRA_ZMM_PART + 1];
    unsigned size, flags, spare;

    if (!(cpu->vector_set[ENABLED_WORD] >> part & 1))
        return NULL;
    if (!offsets[part])
        __cpuid_count(0xd, part, size, offsets[part], flags, spare);
    cpu->vector_set[IN_USE_WORD] |= 1U << part | 1U << XMM_PART;
    return &cpu->vector_set[offsets[part] / 8 + word];
}

uint64_t *cpu_lane(struct cpu_state *cpu, unsigned vector, unsigned lane)
{
    if (vector >= 16)
        return saved_part(cpu, EXTRA_ZMM_PART, (vector - 16) * 8 + lane);
    if (lane >= 4)
        return saved_part(cpu, ZMM_PART, vector * 4 + lane - 4);
    if (lane >= 2)
        return saved_part(cpu, YMM_PART, vector * 2 + lane - 2);
    return &cpu->vector_set[XMM_WORD + vector * 2 + lane];
}

static void read_specials(struct tracee *tracee)
{
    struct cpu_state *cpu = &tracee->cpu;
    struct user_regs_struct set;

    memcpy(&set, &cpu->set, sizeof set);
    cpu->flags = FLAG_CARRY;
    for (unsigned i = 0; i < 4; i++)
        cpu->flags ^= (set.eflags >> flag_places[i] & 1) << i;
    cpu->backwards = set.eflags >> DIRECTION_PLACE & 1;
    cpu->registers.thread_pointer = set.fs_base;
}

static void fill_set(struct cpu_state *cpu)
{
    struct user_regs_struct set;
    unsigned long long *const places[] = { &set.rax, &set.rdx, &set.rcx, &set.rbx,
                                           &set.rsi, &set.rdi, &set.rbp, &set.rsp,
                                           &set.r8,  &set.r9,  &set.r10, &set.r11,
                                           &set.r12, &set.r13, &set.r14, &set.r15 };

    memcpy(&set, &cpu->set, sizeof set);
    for (unsigned number = 0; number <= R15; number++)
        *places[number] = cpu->registers.value[number];
    set.rip = cpu->registers.pc;
    set.orig_rax = -1;
    set.eflags = (unsigned)cpu->backwards << DIRECTION_PLACE;
    for (unsigned i = 0; i < 4; i++)
        set.eflags |= ((cpu->flags ^ FLAG_CARRY) >> i & 1U) << flag_places[i];
    memcpy(&cpu->set, &set, sizeof set);
}
#else
#include "aarch64/arch.h"

const struct arch *const native_arch = &aarch64_arch;
#define BREAKPOINT 0xd4200000
enum { VECTOR_NOTE = NT_PRFPREG, PC_WORD = 32, STATE_WORD, FLAGS_PLACE = 28 };

uint64_t *cpu_lane(struct cpu_state *cpu, unsigned vector, unsigned lane)
{
    return lane < 2 ? &cpu->vector_set[vector * 2 + lane] : NULL;
}

static void read_specials(struct tracee *tracee)
{
    struct cpu_state *cpu = &tracee->cpu;

    cpu->flags = cpu->set.words[STATE_WORD] >> FLAGS_PLACE & ALL_FLAGS;
    transfer_set(tracee, PTRACE_GETREGSET, NT_ARM_TLS, &cpu->registers.thread_pointer, 8);
}

static void fill_set(struct cpu_state *cpu)
{
    memcpy(cpu->set.words, cpu->registers.value, sizeof cpu->registers.value);
    cpu->set.words[PC_WORD] = cpu->registers.pc;
    cpu->set.words[STATE_WORD] = (uint64_t)cpu->flags << FLAGS_PLACE;
}
#endif

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct tracee *tracee = context;
    struct iovec local = { buffer, size }, remote = { (void *)address, size };

    return process_vm_readv(tracee->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

void tracee_write(const struct tracee *tracee, uint64_t address, void *bytes, size_t size)
{
    struct iovec local = { bytes, size }, remote = { (void *)address, size };

    assert_int_equal(process_vm_writev(tracee->pid, &local, 1, &remote, 1, 0), size);
}

/* Gives the signal that stopped it. */
static int await_stop(struct tracee *tracee)
{
    struct cpu_state *cpu = &tracee->cpu;
    int status;

    assert_int_equal(waitpid(tracee->pid, &status, 0), tracee->pid);
    assert_true(WIFSTOPPED(status));
    transfer_set(tracee, PTRACE_GETREGSET, NT_PRSTATUS, &cpu->set, native_arch->register_set_size);
    cpu->vector_size = transfer_set(tracee, PTRACE_GETREGSET, VECTOR_NOTE, cpu->vector_set,
                                    sizeof cpu->vector_set);
    native_arch->load_registers(&cpu->set, &cpu->registers);
    read_specials(tracee);
    return WSTOPSIG(status);
}

void tracee_start(struct tracee *tracee, void (*body)(void))
{
    cpu_set_t here;

    /* The two take turns, which is several times quicker on one core. */
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    assert_int_equal(sched_setaffinity(0, sizeof here, &here), 0);
    *tracee = (struct tracee){ .pid = fork(), .memory = { read_memory, tracee } };
    assert_true(tracee->pid >= 0);
    if (!tracee->pid) {
        if (ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && raise(SIGSTOP) == 0)
            body();
        _exit(1);
    }
    assert_int_equal(await_stop(tracee), SIGSTOP);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, tracee->pid, 0, PTRACE_O_EXITKILL), 0);
}

void tracee_deinit(struct tracee *tracee)
{
    kill(tracee->pid, SIGKILL);
    waitpid(tracee->pid, NULL, 0);
}

void tracee_set_cpu(struct tracee *tracee)
{
    struct cpu_state *cpu = &tracee->cpu;

    fill_set(cpu);
    transfer_set(tracee, PTRACE_SETREGSET, NT_PRSTATUS, &cpu->set, native_arch->register_set_size);
    transfer_set(tracee, PTRACE_SETREGSET, VECTOR_NOTE, cpu->vector_set, cpu->vector_size);
}

bool tracee_step(struct tracee *tracee)
{
    assert_int_equal(ptrace(PTRACE_SINGLESTEP, tracee->pid, 0, 0), 0);
    return await_stop(tracee) == SIGTRAP;
}

bool tracee_run_to(struct tracee *tracee, uint64_t address)
{
    uint64_t code;

    assert_true(memory_read_u64(&tracee->memory, address, &code));
    assert_int_equal(ptrace(PTRACE_POKETEXT, tracee->pid, address, code >> 32 << 32 | BREAKPOINT),
                     0);
    assert_int_equal(ptrace(PTRACE_CONT, tracee->pid, 0, 0), 0);
    bool arrived = await_stop(tracee) == SIGTRAP;
    assert_int_equal(ptrace(PTRACE_POKETEXT, tracee->pid, address, code), 0);
    return arrived;
}
