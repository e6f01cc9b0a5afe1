/* What the readers of this folder know of a type. */
#pragma once

#include "inspector/runtimes/python/objects/objects.h"

/* Bits of tp_flags. */
enum {
    TYPE_INLINE_VALUES = 1 << 2, /* from 3.13 */
    TYPE_MANAGED_DICT = 1 << 4,  /* from 3.11 */
    TYPE_INT = 1 << 24,
    TYPE_LIST = 1 << 25,
    TYPE_TUPLE = 1 << 26,
    TYPE_BYTES = 1 << 27,
    TYPE_STRING = 1 << 28,
    TYPE_DICT = 1 << 29,
};

enum { MOST_BASES = 32 };

struct python_type {
    uint64_t address, flags, basic_size, base;
    const char *name;
};

/* Never null. What is no type has the address 0 and the name "". */
const struct python_type *type_at(struct python *python, uint64_t address);
const struct python_type *type_of(struct python *python, uint64_t object);

/* A copy of the target's memory, paid for from the budget; or null. */
void *python_copy(struct python *python, uint64_t address, uint64_t count, size_t size);
/* The entries of a dictionary's keys. If `values` is not 0, the values are kept apart, there. */
void add_dict_entries(struct python *python, uint64_t keys, uint64_t values,
                      struct python_items *ret);
