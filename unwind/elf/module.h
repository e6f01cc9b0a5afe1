/* The inside of a space and its modules, for the files of this folder. */
#pragma once

#include "unwind/elf/image.h"

struct module {
    struct space *space;
    struct mapping code; /* its first executable mapping */
    uint64_t header;     /* where its ELF header is mapped, or 0 */
    bool is_copy;        /* a slice of a file's code, mapped again without the rest */

    bool loaded, go_sought;
    struct image *image; /* null if it is no ELF file, or unreadable */
    uint64_t bias, start, end;
    struct map locations;
};

struct module_list LIST_OF(struct module *);

/* What holds only until the mappings are set again. */
struct space_layout {
    struct arena arena;
    struct mapping_list mappings;
    struct mapping_list executable; /* few of them, and a scan seeks every word of a stack here */
    struct module_list modules;     /* in address order */

    bool search_order_known;
    struct module_list search_order;  /* imports.c */
    struct map sites;                 /* unwind.c */
    struct map code_rules;            /* code_rules.c, for code in no file */
    struct symbolic_code *symbolic;   /* symbolic.c */
    struct map locations;             /* source.c */
    struct unw_addr_space *libunwind; /* libunwind_step.c */
    bool perf_map_current;
};

struct space {
    struct space_source source;
    struct arena arena;
    struct map modules_by_identity;
    struct space_layout layout;
    struct perf_map *perf_map;
};

/* Loads it on first use, which also sets the module's bias and bounds. */
struct image *module_image(struct module *module);

static inline bool space_has_code_at(const struct space *space, uint64_t address)
{
    return mapping_at(&space->layout.executable, address);
}
