/* One goroutine's record, runtime.g. */
#pragma once

#include "inspector/runtimes/go/records/program.h"

/* The runtime's own numbers, which no release has changed. */
enum go_status {
    GO_IDLE = 0, /* it is being made */
    GO_RUNNABLE = 1,
    GO_RUNNING = 2,
    GO_SYSCALL = 3, /* or in C */
    GO_WAITING = 4,
    GO_DEAD = 6,
    GO_COPYSTACK = 8,
    GO_PREEMPTED = 9,
    GO_LEAKED = 10,     /* waiting, for what the collector has found that nobody can reach */
    GO_DEAD_EXTRA = 11, /* kept for a thread of C's to call Go on */
};

struct goroutine {
    uint64_t address;
    int64_t id;
    enum go_status status; /* never GO_LEAKED or GO_DEAD_EXTRA: those are waiting, and dead */
    unsigned wait_reason;  /* its numbers change between releases */
    uint64_t stack_low, stack_high;
    uint64_t pc, sp, frame_pointer, link; /* where it parked or left Go; stale while it runs */
    uint64_t m;                           /* the runtime's record of its thread; or 0 */
    uint64_t waiting, defers;             /* the first of its sudogs, and of its _defers */
    uint64_t start_pc, created_at;
    uint64_t digest; /* changes when it runs, even if it parks in the same place again */
};

/* False if `memory` has no goroutine there. */
bool go_read_goroutine(struct go_program *program, const struct memory *memory, uint64_t address,
                       struct goroutine *ret);

/* The thread of a runtime.m, as we number them; or 0. */
pid_t go_thread_of(struct go_program *program, uint64_t m);
