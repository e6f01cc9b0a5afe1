/* The ways to find a frame's caller. unwind.c tries them in turn. */
#pragma once

#include "unwind/stack/code_rules.h"
#include "unwind/stack/unwind.h"

enum go_site {
    GO_SITE_NONE,
    GO_SITE_PLAIN,
    GO_SITE_OUTERMOST,
    GO_SITE_INJECTED, /* its caller was interrupted, and made no call */
    GO_SITE_CALLS_C,
    GO_SITE_CALLS_VDSO,
};

/* What is known of one pc, whichever thread is there. */
struct site {
    const char *end; /* why no stack goes on from here, if it is such a place */
    bool is_code, signal_return;
    bool beyond_libunwind;
    bool code_missing; /* as when a core file outlives a library */
    bool planted;      /* a "return address" that no call made, such as makecontext's */
    enum go_site go;
    struct module *module;
    const struct frame_rule *rule; /* from the unwind tables; or null */
};

struct unwinder {
    struct space *space;
    const struct arch *arch;
    const struct memory *memory;
    uint64_t address_mask; /* clears a return address's signature */
    uint64_t floor;        /* the stack pointer, or where it is unknown, a bound below it */

    struct frame *frame;
    struct site *site;
    struct place lack; /* why the site's rule did not work */

    /* The results of a step. It may also fill in the frame's CFA, and registers that it lacked. */
    struct frame caller;
    bool ambiguous; /* the caller's pc is a guess, but the frames beyond it are not */
};

enum step_result { STEP_FAILED, STEP_DONE, STEP_OUTERMOST };

/* Fills in the site from Go's own table. False if that does not cover it. */
bool describe_go_site(struct space *space, struct resume_point at, struct site *site);

enum step_result step_by_go_table(struct unwinder *unwinder);
enum step_result step_by_libunwind(struct unwinder *unwinder);
/* Finds the frame pointer or stack pointer that the site's rule lacked. */
enum step_result step_by_recovered_register(struct unwinder *unwinder);
/* Finds the caller of a leaf whose link register is unknown. */
enum step_result step_by_call_site(struct unwinder *unwinder);
enum step_result step_by_epilogue(struct unwinder *unwinder);
enum step_result step_by_prologue(struct unwinder *unwinder);
enum step_result step_by_frame_pointer(struct unwinder *unwinder);
enum step_result step_by_link_register(struct unwinder *unwinder);
enum step_result step_by_scan(struct unwinder *unwinder);

static inline struct resume_point frame_resume_point(const struct frame *frame)
{
    return (struct resume_point){ frame->registers.pc, !frame->exact_pc };
}

/* Whether a call ends at `address`. `target_ret` is as for the CPU's follows_call. */
bool is_return_address(const struct unwinder *unwinder, uint64_t address, uint64_t *target_ret);

/* Whether a supposed return address is the start of a function, and follows no call. */
bool is_planted(const struct unwinder *unwinder, uint64_t pc);

/* Applies a rule to `registers`, and takes the step if it leads to a return address. */
bool try_rule(struct unwinder *unwinder, const struct frame_rule *rule,
              const struct registers *registers);
