/* Small questions about DWARF entries. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

#include "base/arena.h"

enum die_visit { DIE_SKIP, DIE_ENTER, DIE_STOP };

/* Visits the children of `parent`, and theirs where told to enter. True if told to stop. */
bool die_walk(Dwarf_Die *parent, enum die_visit (*visit)(Dwarf_Die *die, void *context),
              void *context);

/* Loops over the children of `parent`, with `child` as a Dwarf_Die of the caller's. */
#define die_each_child(child, parent)                                                              \
    for (int status_ = dwarf_child(parent, child); status_ == 0;                                   \
         status_ = dwarf_siblingof(child, child))

/* An attribute of the entry itself; or null. */
const char *die_own_string(Dwarf_Die *die, unsigned attribute);

/* These also look in the declaration or the inlined function that the entry stands for. */
const char *die_string(Dwarf_Die *die, unsigned attribute);
bool die_number(Dwarf_Die *die, unsigned attribute, Dwarf_Word *ret);
/* Its type, or the one that it points at or holds, less typedefs and qualifiers. False for void. */
bool die_bare_type(Dwarf_Die *die, Dwarf_Die *ret);
/* A reference is one too. */
bool die_is_pointer(Dwarf_Die *type);
/* Whether a type or function comes from a system header, or a language's standard library. */
bool die_is_from_library(struct arena *arena, Dwarf_Die *die);
/* Its name with the namespaces and classes around it; or null. */
const char *die_qualified_name(struct arena *arena, Dwarf_Die *die);
/* The same with a function's parameter types, where the compiler recorded a mangled name. */
const char *die_function_name(struct arena *arena, Dwarf_Die *die);
