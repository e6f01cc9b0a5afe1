/* A made-up process, with code, symbols, memory and threads, for the whole inspector to look at. */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/driver/inspect.h"

/* Every address in the fake lies below FAKE_SIZE. A module takes two pages: code, then data. */
enum { FAKE_SIZE = 0x40000, FAKE_PAGE = 0x1000, FAKE_CODE = 0x800, FAKE_STACKS = 0x30000 };
enum { FAKE_PID = 1000, MOST_FAKE_MODULES = 4 };

struct fake_symbol {
    const char *name;
    uint64_t offset, size; /* from the module's start; a function if in its first page */
};

struct fake_target {
    struct capture capture; /* first, so that one pointer serves as both */
    struct process_snapshot process;
    struct target_files files;
    struct arena arena;
    uint8_t bytes[FAKE_SIZE];
    int module_files[MOST_FAKE_MODULES];
    size_t module_count;
    /* Optional: changes the fake as a live process would. */
    void (*before_look)(struct fake_target *fake);
    void (*before_recheck)(struct fake_target *fake);
};

/* The inspector that fake_inspect makes frees it. */
struct fake_target *fake_target_create(const struct arch *arch);

/* Puts `code` at `base` + FAKE_CODE. Add modules in address order; `symbols` ends with a null name.
 */
void fake_add_module(struct fake_target *fake, const char *path, uint64_t base, const void *code,
                     size_t size, const struct fake_symbol *symbols);

/* A sleeping thread with a stack of its own, and every other register 0. */
struct thread_snapshot *fake_add_thread(struct fake_target *fake, const char *name, uint64_t pc);
void fake_block(struct fake_target *fake, struct thread_snapshot *thread, const char *call,
                uint64_t first, uint64_t second, uint64_t third);
void fake_write(struct fake_target *fake, uint64_t address, uint64_t value, size_t size);

void fake_inspect(struct fake_target *fake, int64_t watch, struct report *ret);
