/*
 * Go's own table of functions, .gopclntab, which stripping leaves in place. Its formats are those
 * of runtime/symtab.go since Go 1.18. Any of it may be corrupt. Code is given by its offset from
 * the start of Go's text.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct go_bytes {
    const uint8_t *start;
    size_t size;
};

/* A little-endian number of `size` bytes, 8 at most; or 0 if it is out of bounds. */
uint64_t go_number(struct go_bytes bytes, uint64_t offset, size_t size);

struct go_table {
    bool since_1_20; /* its records have start lines */
    uint8_t instruction_unit;
    uint8_t wrapper_kind; /* the `kind` of functions that the compiler made */
    uint32_t function_count, text_size;
    struct go_bytes names, units, files, values, functions;
};

/* False unless the bytes begin with such a table. `ret` points into them. */
bool go_table_open(struct go_bytes bytes, struct go_table *ret);

struct go_record {
    const struct go_table *table;
    uint64_t offset; /* in `functions` */
    const char *name;
    uint32_t entry, end;
    uint32_t defer_return; /* from `entry` to its call of deferreturn; or 0 */
    uint8_t kind;
    bool is_outermost; /* no stack goes on above it */
};

/* False if no Go function covers `code`. */
bool go_record_at(const struct go_table *table, uint64_t code, struct go_record *ret);
/* How far the stack pointer has moved since the function's entry; or -1. */
int32_t go_record_frame_size(const struct go_record *record, uint32_t code);
/* The offset of one of its funcdata from the module's base for those; false if it has none. */
bool go_record_data(const struct go_record *record, unsigned index, uint32_t *ret);

enum { GO_DATA_INLINED_CALLS = 3, GO_DATA_OPEN_DEFERS = 4, GO_DATA_WRAPPED = 7 };

struct go_call {
    const char *function;
    const char *file; /* null if unknown */
    int line;
    bool is_wrapper;
};

/*
 * Gives the calls in progress at `code`, innermost first, and their number: 1 to `most`. The last
 * is the record's own function. `inlined` is its GO_DATA_INLINED_CALLS, or empty.
 */
size_t go_record_calls(const struct go_record *record, uint32_t code, struct go_bytes inlined,
                       struct go_call *calls, size_t most);
