/* What capture has seen of a process, as plain data. It is the same for a core file or a fake. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "inspector/capture/ticking.h"
#include "unwind/elf/space.h"

/* The top of a stack, as it was when the thread's registers were read. */
struct stack_copy {
    uint64_t address;
    size_t size;
    const uint8_t *bytes;
};

struct thread_snapshot {
    pid_t tid;
    pid_t inner_tid; /* in its own PID namespace, which is how locks record it */
    char name[16];
    char state;   /* the kernel's letter, or 0 */
    bool running; /* on a CPU or ready for one, and not blocked */
    bool exiting; /* it runs no more code of its own */
    bool frozen;  /* with its cgroup, as by docker pause */
    bool in_fuse_request;
    const char *note; /* why it was read in place, or not at all */

    struct registers registers; /* none is known if it could not be read */
    uint64_t vector_digest;     /* of a running thread's other registers */
    bool sampled;               /* by perf, which shows no vector registers */
    bool in_kernel;             /* when sampled: the registers are those that it entered with */
    bool starved;               /* it ran too little to be read */
    struct system_call call;
    struct stack_copy stack;

    unsigned reading;   /* goes up each time that the thread is found to have moved */
    int64_t idle_since; /* on clock_now()'s scale, so it may be negative; see `idle_known` */
    bool idle_known;
    uint64_t run_time, user_ticks, system_ticks;
    uint64_t sleeps; /* times that it has blocked, our stops among them; read if it is running */
    struct effort effort;
};

struct process_snapshot {
    pid_t pid, parent, inner_pid;
    pid_t living_tid;        /* whose folder in /proc to use: an exited main thread's is empty */
    bool in_other_namespace; /* its PID namespace is not ours */
    const struct arch *arch; /* null if we cannot read its code; `notes` says why */
    const char *arch_name;
    struct string_list command;
    int rank;                 /* negative if none */
    bool forked_without_exec; /* and with a copy of the memory, unlike a vfork child */
    bool crowds_spared;       /* some threads lack registers that a thorough look would read */
    struct string_list notes;
    struct arena *notes_arena; /* of a live process; see process_snapshot_note() */
    struct LIST_OF(struct thread_snapshot *) threads; /* by rising tid */
    int64_t pause; /* how long the latest look held running threads; negative if it held none */

    struct memory memory;
    struct memory fresh_memory; /* past the cache of this look; `read` is null unless it is live */
    const struct target_files *files;
    struct mapping_list mappings;
    unsigned mappings_reading; /* goes up when `mappings` is read anew */
    unsigned program_reading;  /* goes up after an exec */
};

/*
 * Adds a copy of `note` to a live process's notes, unless it is there already. Notes are the one
 * part of a snapshot that those who only read it may add to.
 */
void process_snapshot_note(const struct process_snapshot *process, const char *note);

/* By a signal, a tracer or the freezer. Whatever it was waiting for may have come since. */
static inline bool thread_is_suspended(const struct thread_snapshot *thread)
{
    return thread->state == 'T' || thread->state == 't' || thread->frozen;
}

/* False for one that was read in place, which lacks the registers that outlast a call. */
static inline bool thread_has_registers(const struct thread_snapshot *thread,
                                        const struct arch *arch)
{
    return arch && (thread->registers.known & arch->callee_saved) == arch->callee_saved;
}

/* A futex call's arguments. */
struct futex_wait {
    uint64_t address;
    int command; /* FUTEX_WAIT, FUTEX_WAIT_BITSET, ..., without flags */
    uint32_t value;
    bool private, timed;
};

/* False unless the call is a futex call that sleeps. */
bool futex_wait_from_call(const struct system_call *call, struct futex_wait *ret);

/* glibc parks a thread for good by a wait on a 0 in its innermost frames. */
static inline bool futex_may_be_parking(uint64_t address, uint32_t value, uint64_t sp)
{
    enum { FRAME_BYTES = 256 };

    return !value && address - sp <= FRAME_BYTES;
}

/* Whether the arguments alone show that the call will end by itself. */
bool call_has_timeout(const struct system_call *call);

/*
 * After any stop, the kernel resumes sleeps, polls and timed futex waits as restart_syscall, with
 * their arguments intact. This puts the first call back. `sleeps_in` is the kernel function, or
 * null.
 */
void recover_restarted_call(const struct arch *arch, const char *sleeps_in,
                            struct system_call *call);
