/* A child that the test steps with ptrace, and its registers, on the CPU that the test runs on. */
#pragma once

#include <sys/types.h>

#include "unwind/cpu/emulator.h"

extern const struct arch *const native_arch;

struct cpu_state {
    struct registers registers;
    uint8_t flags;  /* FLAG_ bits */
    bool backwards; /* x86's direction flag */
    /* The kernel's own forms. */
    struct register_set set;
    size_t vector_size;
    uint64_t vector_set[2048];
};

struct tracee {
    pid_t pid;
    struct memory memory;
    struct cpu_state cpu;
};

/* Forks a child that is stopped just before it calls `body`. */
void tracee_start(struct tracee *tracee, void (*body)(void));
void tracee_deinit(struct tracee *tracee);

/* Where `cpu` keeps a lane of a vector register; null if this CPU has no such lane. */
uint64_t *cpu_lane(struct cpu_state *cpu, unsigned vector, unsigned lane);
/* Gives the child the pc, general registers, flags and lanes of `tracee->cpu`. */
void tracee_set_cpu(struct tracee *tracee);
void tracee_write(const struct tracee *tracee, uint64_t address, void *bytes, size_t size);

/* These two update `tracee->cpu`, and give false if the child faulted. */
bool tracee_step(struct tracee *tracee);
/* Runs at full speed to an address: a step between aarch64's ldxr and stxr makes the store fail. */
bool tracee_run_to(struct tracee *tracee, uint64_t address);
