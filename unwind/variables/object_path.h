/* The expression that leads from a variable to an address, such as "bank->branches[2].lock". */
#pragma once

#include "base/arena.h"
#include "unwind/dwarf/expression.h"

enum { MOST_RECORDS = 8 };

struct located_record {
    Dwarf_Die type;
    uint64_t address;
};

struct object_search {
    const struct memory *memory;
    struct arena *arena;
    uint64_t address;
    size_t work_left; /* in members visited, over all the calls below */

    /* Once a path is found: the records that the address is inside, outermost first. */
    struct located_record records[MOST_RECORDS];
    size_t record_count;
};

/*
 * Null unless the address is inside the variable, or `hops` pointers away from it. The insides of
 * a library's types are left out. A pointer straight at such an object names nothing.
 */
const char *object_path(struct object_search *search, const char *name, Dwarf_Die *type,
                        struct place place, int hops);
