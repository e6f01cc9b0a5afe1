/* Finds the files that hold what was stripped from a module. */
#pragma once

#include "unwind/elf/module.h"

/* The file with the module's DWARF: its own, or a separate one that matches it; or null. */
struct elf_file *module_debug_file(struct module *module);
/* The file of function names that is packed into .gnu_debugdata (MiniDebugInfo); or null. */
struct elf_file *module_mini_file(struct module *module);

/* The file that dwz made for what several debug files share; or null. The caller closes it. */
struct elf_file *module_open_shared_debug_file(struct module *module, const char *name,
                                               const struct build_id *id);
/* A descriptor for a .dwo file that the compiler wrote in `directory`, which may be null; or -1. */
int module_open_split_file(struct module *module, const char *directory, const char *name);
