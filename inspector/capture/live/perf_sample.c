#include "inspector/capture/live/perf_sample.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/linux.h"
#include "inspector/capture/live/stop_safety.h"

/* The ring holds one sample: its stack, and under 512 bytes of registers and sizes. */
enum { RING_BYTES = 32 * 1024, STACK_BYTES = RING_BYTES - 512 };

/* A control page, and then the data in whole pages. */
static size_t mapping_size(void)
{
    size_t page = (size_t)getpagesize();

    return page + MAX(page, RING_BYTES);
}

static int open_event(const struct arch *arch, pid_t tid, bool user_only)
{
    struct perf_event_attr attributes = {
        .size = sizeof attributes,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        /* A timer that may not sample the kernel keeps firing there, and slows the thread. */
        .sample_period = (user_only ? 100 : 20) * MICROSECOND,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = arch->sampled_registers,
        .sample_stack_user = STACK_BYTES,
        .disabled = true,
        .exclude_kernel = user_only,
    };

    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/*
 * A seccomp filter may kill whoever calls perf_event_open, as systemd's do, so a child tries first.
 * It is cloned with no exit signal, which hides it from the rest of this program.
 */
static bool survives_the_call(const struct arch *arch)
{
    int status = -1;

    if (!read_seccomp(own_thread_id()).confined)
        return true;
    pid_t child = (pid_t)syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        open_event(arch, 0, true);
        syscall(SYS_exit_group, 0);
    }
    while (child > 0 && waitpid(child, &status, __WCLONE) < 0 && errno == EINTR)
        continue;
    return !status;
}

int perf_sampler_arm(struct perf_sampler *sampler, const struct arch *arch, pid_t tid)
{
    static enum { UNTRIED, SAFE, FATAL } call;

    if (call == UNTRIED)
        call = survives_the_call(arch) ? SAFE : FATAL;
    if (call == FATAL)
        return EPERM;

    CLEANUP(close_descriptor) int event = open_event(arch, tid, false);
    sampler->user_only = event < 0 && errno == EACCES;
    if (sampler->user_only)
        event = open_event(arch, tid, true);
    if (event < 0)
        return errno;

    /* The mapping keeps the event open. It counts against the limit on locked memory. */
    void *ring = mmap(NULL, mapping_size(), PROT_READ | PROT_WRITE, MAP_SHARED, event, 0);
    if (ring == MAP_FAILED && errno == ENOMEM)
        require_memory(mapping_size());
    if (ring == MAP_FAILED)
        return ENOMEM;
    sampler->ring = ring;
    if (ioctl(event, PERF_EVENT_IOC_REFRESH, 1) == 0)
        return 0;
    perf_sampler_disarm(sampler);
    return ENOTSUP;
}

void perf_sampler_disarm(struct perf_sampler *sampler)
{
    if (sampler->ring)
        munmap(sampler->ring, mapping_size());
    sampler->ring = NULL;
}

/* The first sample in the ring, or null. We consume nothing, so the ring never wraps. */
static const struct perf_event_header *find_sample(const struct perf_sampler *sampler)
{
    const struct perf_event_mmap_page *control = sampler->ring;
    const char *data = (const char *)sampler->ring + getpagesize();
    uint64_t end = MIN(__atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE), RING_BYTES);

    for (uint64_t at = 0; at + sizeof(struct perf_event_header) <= end;) {
        const struct perf_event_header *record = (const void *)(data + at);
        if (!record->size || at + record->size > end)
            break;
        if (record->type == PERF_RECORD_SAMPLE)
            return record;
        at += record->size;
    }
    return NULL;
}

/* A sample starts at the stack pointer. The red zone below that is read now, a little late. */
static void keep_stack(const struct live_process *process, struct live_thread *thread, uint64_t sp,
                       const void *bytes, size_t size)
{
    size_t below = process->snapshot.arch->red_zone;

    if (live_memory_read_now(&process->memory, sp - below, thread->buffer, below) != below)
        below = 0;
    size = MIN(size, thread->buffer_size - below);
    memcpy(thread->buffer + below, bytes, size);
    thread->snapshot.stack = (struct stack_copy){ sp - below, below + size, thread->buffer };
}

bool perf_sampler_read(const struct perf_sampler *sampler, struct live_process *process,
                       struct live_thread *thread)
{
    const struct arch *arch = process->snapshot.arch;
    const struct perf_event_header *record = find_sample(sampler);
    struct thread_snapshot *snapshot = &thread->snapshot;

    /* In words: the ABI, the registers, the stack's room, the stack, and how much is filled. */
    const uint64_t *words = record ? (const void *)(record + 1) : NULL;
    if (!words || words[0] != PERF_SAMPLE_REGS_ABI_64)
        return false;
    const uint64_t *room = words + 1 + __builtin_popcountll(arch->sampled_registers);
    size_t filled = *room ? room[1 + *room / sizeof *room] : 0;

    arch->load_sample(words + 1, &snapshot->registers);
    snapshot->registers.signature_mask = process->signature_mask;
    keep_stack(process, thread, snapshot->registers.value[arch->stack_pointer], room + 1, filled);
    arch_identify_call(arch, arch->sampled_call(&process->snapshot.memory, &snapshot->registers),
                       &snapshot->call);
    /* It is not blocked in its call, and only a yield says anything about a thread that runs. */
    if (snapshot->call.kind != CALL_YIELD)
        arch_identify_call(arch, -1, &snapshot->call);
    snapshot->running = snapshot->sampled = true;
    snapshot->in_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
    return true;
}
