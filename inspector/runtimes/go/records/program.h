/* The Go runtime of one process: where its records are, and how they are laid out. */
#pragma once

#include "inspector/model/scene.h"

struct go_addresses LIST_OF(uint64_t);

/* Offsets in runtime.g. Those after `start_pc` are -1 in a release that lacks them. */
struct goroutine_layout {
    int stack_low, stack_high, defers, m, sp, pc, self, link, frame_pointer, call_sp, call_pc;
    int status, id, wait_reason, waiting, created_at, start_pc;
    int turns, turn_stamp;
    size_t size;
};

enum { LARGEST_GOROUTINE = 1024 }; /* twice what any release needs */

struct go_program {
    struct process *process;
    struct module *module;
    const struct memory *memory;
    int minor; /* the 21 of Go 1.21; or 0 */

    struct goroutine_layout g;
    int m_thread;                            /* the offset of m.procid */
    uint64_t all_goroutines, all_processors; /* where allgs and allp are; allp may be 0 */
    struct go_addresses processors;          /* allp, as of this look */
    bool cut_short;                          /* this look has not listed every goroutine */
    struct map starts;                       /* see goroutine_names.c */
};

/* Null if the process has no Go, or its records do not check out. */
struct go_program *go_program_of(const struct process *process);

/* Call it first in each look. It finds the records if it has not yet. Null as above. */
struct go_program *go_program_refresh(struct process *process);

/* The items of a slice of pointers. False if it is none, or has over `most`. */
bool go_read_slice(const struct memory *memory, uint64_t address, uint64_t most,
                   uint64_t *items_ret, uint64_t *count_ret);

/* Each takes 2 KB of stack or more in the target, and about as much here. */
enum { MOST_GOROUTINES = 1 << 22 };

/* For the table of runtimes, which keeps a `struct go_program` as the instance's state. */
bool go_probe(struct runtime_instance *instance, struct module *module);
