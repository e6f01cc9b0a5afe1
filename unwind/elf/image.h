/*
 * An ELF file and all that is derived from it, in the file's own addresses, shared by every process
 * that maps it. Each part is filled on first use by the file that the comment names.
 */
#pragma once

#include <elfutils/libdw.h>

#include "base/map.h"
#include "unwind/elf/elf_file.h"
#include "unwind/elf/ranges.h"
#include "unwind/elf/space.h"

struct symbol_table {
    const Elf64_Sym *symbols;
    size_t count;
    const char *names; /* ends with a NUL */
    size_t names_size;
    Elf *elf; /* whose sections the symbols refer to; null for the dynamic ones */
};

struct image {
    struct image_cache *cache;
    struct arena arena;
    struct elf_file *file;
    bool from_memory, is_go;

    /* Which of the parts below have been filled. */
    bool debug_file_sought, exports_loaded, symbols_loaded, symbols_indexed, imports_loaded;
    bool functions_indexed, eh_frame_loaded, debug_info_loaded, soname_sought;

    /* debug_file.c */
    struct elf_file *debug_file, *mini_file;
    const char *missing_debug_file; /* what was sought, and where */

    /* symbols.c */
    const char *soname;

    /* go_image.c */
    struct go_image *go;

    /* symbol_table.c */
    struct symbol_table exports, symbols;
    struct ranges symbol_ranges;
    struct map symbols_by_name, symbol_names;

    /* imports.c */
    struct map imports;

    /* function_table.c */
    struct ranges function_ranges;

    /* cfi.c */
    Dwarf_CFI *eh_frame;
    struct map cfi_rules;

    /* code_rules.c */
    struct map code_rules;

    /* debug_info.c */
    struct debug_info *debug_info;

    /* source.c */
    struct map locations;
};

struct image_cache {
    struct arena arena;
    struct debug_options options;
    struct map by_identity;
    struct LIST_OF(struct image *) images;
    struct debuginfod *debuginfod;
};

/* Closes the descriptor, which may be -1. Null if that is no ELF file for us. */
struct image *image_from_file(struct image_cache *cache, int descriptor);
/* See elf_file_from_memory. */
struct image *image_from_memory(struct image_cache *cache, const struct memory *memory,
                                uint64_t address);
