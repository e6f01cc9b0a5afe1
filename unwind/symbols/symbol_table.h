/* A module's ELF symbol tables. The module must have an image. Addresses are the file's. */
#pragma once

#include "unwind/elf/module.h"

/* The dynamic symbols, found as the loader finds them. */
const struct symbol_table *image_exports(struct image *image);
/* The full table: the file's own, its debug file's or MiniDebugInfo's. Empty if there is none. */
const struct symbol_table *module_symbols(struct module *module);

/* "" if the table is corrupt. */
static inline const char *symbol_table_name(const struct symbol_table *table,
                                            const Elf64_Sym *symbol)
{
    return symbol->st_name < table->names_size ? table->names + symbol->st_name : "";
}

/* Whether it stands for an address in its own file. */
bool symbol_is_defined(const Elf64_Sym *symbol);

/* The default version of a defined dynamic symbol; or null. */
const Elf64_Sym *image_find_export(struct image *image, const char *name);
