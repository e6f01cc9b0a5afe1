/* Names from symbol tables. No DWARF is read, so it is quick. Results live with the space. */
#pragma once

#include "unwind/elf/space.h"

struct symbol {
    const char *name; /* demangled, without a version or a compiler's suffix such as ".part.0" */
    uint64_t address, size;
};

/* The function or variable that covers `address`, never a neighbour. Of aliases, the public one. */
bool space_symbol_at(struct space *space, uint64_t address, struct symbol *ret);

/* A symbol that the module defines, by its name in the table, from any of its tables. */
bool module_find_symbol(struct module *module, const char *name, struct symbol *ret);
/* The same from .dynsym only, which looks for no debug file. */
bool module_find_export(struct module *module, const char *name, struct symbol *ret);

static inline bool module_exports(struct module *module, const char *name)
{
    struct symbol symbol;

    return module_find_export(module, name, &symbol);
}

/*
 * If `slot` is a GOT entry for an imported function: that function's name, and its address as the
 * loader has bound it or, lazily, will. The address is 0 if no module exports the name.
 */
bool space_import_at(struct space *space, uint64_t slot, struct symbol *ret);

/* Whether a symbol that it imports or exports fits `patterns`; true if it cannot be read. */
bool module_may_use(struct module *module, const char *patterns);

/* The extent of the function around `pc`, from unwind tables or else from symbols. */
bool space_function_bounds(struct space *space, uint64_t pc, uint64_t *start_ret,
                           uint64_t *end_ret);

/* The name that a shared library gives itself, whatever its file is called; or null. */
const char *module_soname(struct module *module);
/* Whether its .rodata has `text` as a whole string, or as the end of one. */
bool module_has_string(struct module *module, const char *text);
