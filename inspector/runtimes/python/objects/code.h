/* CPython's code objects. */
#pragma once

#include "inspector/runtimes/python/objects/objects.h"

struct python_code {
    uint64_t address;
    const char *name;           /* "transfer" */
    const char *qualified_name; /* "Account.transfer" from 3.11; before that, the name */
    const char *file;
    bool library; /* it is in the standard library or an installed package */
    int first_line;
    uint64_t instructions; /* their address */
    size_t size;           /* of the instructions, in bytes */
    size_t local_count;    /* slots before the value stack: locals, cells and free variables */
    size_t stack_size;
    const uint8_t *line_table;
    size_t line_table_size;
};

/* An entry of the exception table, from 3.11. Offsets are in bytes, and `end` is excluded. */
struct python_handler {
    size_t start, end, target, depth;
};
struct python_handlers LIST_OF(struct python_handler);

const struct python_code *python_code(struct python *python, uint64_t object);
/* The line of the instruction at that byte offset, or 0 if it has none. */
int python_code_line(struct python *python, const struct python_code *code, size_t offset);

/* Each of these reads anew at each call. */

/* `code->size` bytes, as they are in memory: with caches and specialised instructions. */
const uint8_t *python_code_bytes(struct python *python, const struct python_code *code);
struct python_handlers python_code_handlers(struct python *python, const struct python_code *code);
/* co_names, and the names of the local slots. One that cannot be read is "". */
struct string_list python_code_names(struct python *python, const struct python_code *code);
struct string_list python_code_local_names(struct python *python, const struct python_code *code);
struct python_objects python_code_constants(struct python *python, const struct python_code *code);
