/*
 * Everything that depends on the CPU. Each CPU has a folder that fills one `struct arch`, and
 * every build holds them all: inspector/capture/cpus.c picks one from the target's ELF header.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "unwind/cpu/instruction.h"
#include "unwind/cpu/memory.h"
#include "unwind/cpu/registers.h"
#include "unwind/cpu/system_call.h"

/* Room for the kernel's NT_PRSTATUS register set of any CPU. */
struct register_set {
    uint64_t words[34];
};

struct arch {
    const char *name;
    uint16_t elf_machine;

    /* Registers, by DWARF number. */
    uint8_t register_count;
    uint8_t stack_pointer, frame_pointer;
    uint8_t link_register; /* REGISTER_NONE where a call pushes its return address */
    uint8_t result_register;
    uint8_t argument_registers[6];
    uint8_t call_argument_registers[6]; /* of system calls */
    uint8_t call_number_register;
    uint32_t callee_saved; /* a bit for each, the stack pointer among them */
    uint8_t red_zone;      /* bytes below the stack pointer that a leaf may use */

    /* The kernel's register sets, as ptrace and core files give them. A note of 0 is absent. */
    size_t register_set_size;
    unsigned thread_pointer_note; /* the first word of it */
    unsigned signature_mask_note; /* the second word of it */
    void (*load_registers)(const struct register_set *set, struct registers *ret);

    /*
     * The call that a stopped thread was blocked in, or CALL_NONE; a yield counts when just done.
     * Leaves `registers->pc` after the instruction, where /proc shows it for a blocked thread.
     */
    void (*stopped_call)(const struct register_set *set, const struct memory *memory,
                         struct registers *registers, struct system_call *ret);
    /* The number of the call that a stopped thread is leaving, and its result; or -1. */
    int (*ended_call)(const struct register_set *set, int64_t *result_ret);
    /* Makes the kernel run that call again. Null where its arguments are lost by then. */
    void (*restart_call)(struct register_set *set);
    const struct call_type *calls; /* ends with a null name */

    /* Perf samples: the mask for `sample_regs_user`, and the reader of the words that it gives. */
    uint64_t sampled_registers;
    void (*load_sample)(const uint64_t *words, struct registers *ret);
    /* The number of the call that a sampled thread is in or has just left; -1 if none is known. */
    int (*sampled_call)(const struct memory *memory, const struct registers *registers);

    /* If pc is the kernel's signal return code, loads the interrupted registers. */
    bool (*step_signal_frame)(const struct memory *memory, struct registers *registers);
    /* Whether a call ends at `address`. `target_ret` is its target if direct, or else 0. */
    bool (*follows_call)(const struct memory *memory, uint64_t address, uint64_t *target_ret);
    /* False if the bytes are no instruction. For one thread at a time. */
    bool (*decode)(const uint8_t *bytes, size_t size, uint64_t address, struct instruction *ret);
    /*
     * If `bytes` call a helper that does the work of one instruction, puts that one in their place.
     * Null where compilers have no such helpers.
     */
    void (*inline_helper)(const struct memory *memory, uint64_t address, uint8_t *bytes,
                          size_t size);

    /* Facts of the ABI. */
    uint8_t spinlock_free;         /* glibc's unlocked pthread_spinlock_t */
    bool descriptor_below_pointer; /* a thread's descriptor ends at its thread pointer */
    uint16_t glibc_descriptor_tid; /* for a libc that does not export the offset */
    uint8_t musl_descriptor_tid;   /* the word that a join waits on is 8 bytes further */
    uint8_t pthread_mutex_size;
    uint16_t got_relocation; /* the type that fills a GOT slot with a symbol's address */
    uint16_t thread_exit_call;
};

/* Fills in the kind and name for a call's number. */
static inline void arch_identify_call(const struct arch *arch, int number, struct system_call *call)
{
    const struct call_type *type = arch->calls;

    while (type->name && type->number != number)
        type++;
    call->number = number;
    call->name = type->name;
    call->kind = type->name ? type->kind : number < 0 ? CALL_NONE : CALL_OTHER;
}
