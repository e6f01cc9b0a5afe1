/* A module's DWARF, opened with libdw, and the units and functions in it by address. */
#pragma once

#include "unwind/elf/module.h"

/* Null if the module has none. Loading it is the slowest step of a dump. */
struct debug_info *module_debug_info(struct module *module);

Dwarf *debug_info_dwarf(const struct debug_info *info);
/* Call it before reading a location list. Until then those sections are not inflated. */
void debug_info_need_locations(struct debug_info *info);

/* The entry that holds a unit's contents: the unit itself, or its part in a .dwo file. */
Dwarf_Die debug_info_unit_root(struct module *module, Dwarf_Die *unit);

enum { MAX_SCOPES = 256 };

/* What encloses an address. */
struct scopes {
    Dwarf_Die unit;              /* with the line table */
    Dwarf_Die items[MAX_SCOPES]; /* the function, then inlined calls and blocks going inwards */
    size_t count;
};

/* `address` is the file's. False if no unit covers it. */
bool module_scopes_at(struct module *module, uint64_t address, struct scopes *ret);

/* The global or static variable that starts at `address`, which is the file's. */
bool module_variable_at(struct module *module, uint64_t address, Dwarf_Die *ret);
