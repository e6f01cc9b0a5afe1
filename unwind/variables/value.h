/* Values as gdb prints them in a backtrace: scalars in full, and "..." for anything larger. */
#pragma once

#include "unwind/dwarf/expression.h"
#include "unwind/elf/space.h"

/* `type` has no typedef or qualifier around it. */
const char *format_value(struct space *space, const struct memory *memory, Dwarf_Die *type,
                         struct place place, struct arena *arena);

/* For a base type or an enum whose value is the lowest `bit_count` of `bits`. A byte is a number.
 */
const char *format_plain_value(Dwarf_Die *type, uint64_t bits, unsigned bit_count,
                               struct arena *arena);
