/* Where a Go program keeps its tables, as its runtime.moduledata says. Addresses are the file's. */
#pragma once

#include "unwind/elf/module.h"
#include "unwind/go/function_records.h"

struct go_image {
    struct go_table table;
    uint64_t text, function_data;
    uint64_t types, types_end;
    uint64_t bss, bss_end; /* the zeroed variables that have pointers */

    struct map names, calls; /* go_code.c */
    bool structs_indexed;    /* go_types.c */
    struct map structs;
};

/* Null unless it is a Go program whose tables check out. Accepts null. */
struct go_image *module_go_image(struct module *module);

/* What the file has from that address to the end of its segment; or nothing. */
struct go_bytes go_file_bytes(const struct module *module, uint64_t address);

/* The 21 of "go1.21.3"; or 0 if the file does not say. */
int module_go_release(struct module *module);
