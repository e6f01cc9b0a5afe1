/* Unwind tables of a live process, found by libunwind-ptrace. This makes no ptrace call. */
#pragma once

#include "base/map.h"
#include "unwind/elf/space.h"

/* A zeroed one is ready. */
struct unwind_tables {
    struct arena arena;
    struct map by_module;
    struct LIST_OF(void *) contexts;
};

void unwind_tables_deinit(struct unwind_tables *tables);

/* libunwind opens the module by its path, so that must still be the file that is mapped. */
bool unwind_tables_find(struct unwind_tables *tables, pid_t tid, const struct mapping *code,
                        const struct table_request *request);
