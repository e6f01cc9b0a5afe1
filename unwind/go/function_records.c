#include "unwind/go/function_records.h"

#include <string.h>
#include <sys/param.h>

static const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;

/* Offsets in runtime.pcHeader, and in runtime._func. */
enum { HEADER_UNIT = 6, HEADER_POINTER_SIZE = 7, HEADER_COUNT = 8, HEADER_PARTS = 32 };
enum {
    RECORD_NAME = 4,
    RECORD_DEFER_RETURN = 12,
    RECORD_FRAME_SIZES = 16,
    RECORD_FILES = 20,
    RECORD_LINES = 24,
    RECORD_VALUE_COUNT = 28,
    RECORD_UNIT = 32,
};
/* Offsets from the end of a record's fixed part. */
enum { TAIL_KIND = -4, TAIL_FLAGS = -3, TAIL_DATA_COUNT = -1 };
enum { FLAG_TOP_FRAME = 1, VALUES_INLINED_CALL = 2, INDEX_ENTRY_SIZE = 8 };

uint64_t go_number(struct go_bytes bytes, uint64_t offset, size_t size)
{
    uint64_t value = 0;

    if (offset <= bytes.size && size <= bytes.size - offset)
        memcpy(&value, bytes.start + offset, size);
    return value;
}

static const char *string_at(struct go_bytes bytes, uint64_t offset)
{
    enum { LONGEST = 1 << 16 }; /* the names of generic functions spell out their types */

    if (offset >= bytes.size || !memchr(bytes.start + offset, 0, MIN(bytes.size - offset, LONGEST)))
        return NULL;
    return (const char *)bytes.start + offset;
}

static uint32_t entry_of(const struct go_table *table, uint64_t index)
{
    return go_number(table->functions, index * INDEX_ENTRY_SIZE, 4);
}

static uint64_t record_of(const struct go_table *table, uint64_t index)
{
    return go_number(table->functions, index * INDEX_ENTRY_SIZE + 4, 4);
}

static uint64_t tail_of(const struct go_table *table, uint64_t record)
{
    return record + (table->since_1_20 ? 44 : 40);
}

static uint32_t field(const struct go_record *record, unsigned offset)
{
    return go_number(record->table->functions, record->offset + offset, 4);
}

/* Its number changes between releases, but is the highest. The runtime, linked first, has some. */
static uint8_t find_wrapper_kind(const struct go_table *table)
{
    enum { RUNTIME_FUNCTIONS = 4096 };
    uint8_t highest = 0;

    for (uint32_t i = 0; i < MIN(table->function_count, RUNTIME_FUNCTIONS); i++) {
        uint8_t kind =
            go_number(table->functions, tail_of(table, record_of(table, i)) + TAIL_KIND, 1);
        highest = MAX(highest, kind);
    }
    return highest;
}

bool go_table_open(struct go_bytes bytes, struct go_table *ret)
{
    struct go_bytes *parts[] = { &ret->names, &ret->units, &ret->files, &ret->values,
                                 &ret->functions };
    uint64_t magic = go_number(bytes, 0, 4), count = go_number(bytes, HEADER_COUNT, 8);

    if ((magic != magic_1_18 && magic != magic_1_20) ||
        go_number(bytes, HEADER_POINTER_SIZE, 1) != 8)
        return false;
    *ret = (struct go_table){ .since_1_20 = magic == magic_1_20,
                              .instruction_unit = go_number(bytes, HEADER_UNIT, 1) };
    for (size_t i = 0; i < sizeof parts / sizeof parts[0]; i++) {
        uint64_t offset = go_number(bytes, HEADER_PARTS + 8 * i, 8);
        if (!offset || offset >= bytes.size)
            return false;
        *parts[i] = (struct go_bytes){ bytes.start + offset, bytes.size - offset };
    }
    if (!ret->instruction_unit || count >= MIN(ret->functions.size / INDEX_ENTRY_SIZE, UINT32_MAX))
        return false;
    ret->function_count = count;
    ret->text_size = entry_of(ret, count);
    ret->wrapper_kind = find_wrapper_kind(ret);
    return true;
}

bool go_record_at(const struct go_table *table, uint64_t code, struct go_record *ret)
{
    uint32_t low = 0, high = table->function_count;

    if (!high || code < entry_of(table, 0) || code >= table->text_size)
        return false;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (entry_of(table, middle) <= code)
            low = middle;
        else
            high = middle;
    }

    uint64_t offset = record_of(table, low), tail = tail_of(table, offset);
    *ret = (struct go_record){
        .table = table,
        .offset = offset,
        .entry = entry_of(table, low),
        .end = entry_of(table, high),
        .kind = go_number(table->functions, tail + TAIL_KIND, 1),
        .is_outermost = go_number(table->functions, tail + TAIL_FLAGS, 1) & FLAG_TOP_FRAME,
    };
    ret->name = string_at(table->names, field(ret, RECORD_NAME));
    ret->defer_return = field(ret, RECORD_DEFER_RETURN);
    /* C that Go's own linker has placed among the rest is listed, but without frame sizes. */
    return ret->name && field(ret, RECORD_FRAME_SIZES);
}

static uint32_t read_varint(struct go_bytes bytes, uint64_t *offset)
{
    uint32_t value = 0;

    for (unsigned shift = 0; shift < 32; shift += 7) {
        uint32_t byte = go_number(bytes, (*offset)++, 1);
        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return value;
}

/* A table of values is a run of pairs: a change of the value, and for how much code that holds. */
static int32_t value_at(const struct go_record *record, uint64_t offset, uint32_t code)
{
    enum { MOST_PAIRS = 1 << 20 };
    const struct go_table *table = record->table;
    uint64_t end = record->entry;
    uint32_t value = UINT32_MAX;

    for (unsigned i = 0; offset && i < MOST_PAIRS; i++) {
        uint32_t change = read_varint(table->values, &offset);
        if (!change && i)
            break;
        value += -(change & 1) ^ (change >> 1);
        end += (uint64_t)read_varint(table->values, &offset) * table->instruction_unit;
        if (code < end)
            return (int32_t)value;
    }
    return -1;
}

int32_t go_record_frame_size(const struct go_record *record, uint32_t code)
{
    int32_t size = value_at(record, field(record, RECORD_FRAME_SIZES), code);

    return MAX(size, -1);
}

bool go_record_data(const struct go_record *record, unsigned index, uint32_t *ret)
{
    struct go_bytes functions = record->table->functions;
    uint64_t tail = tail_of(record->table, record->offset);

    *ret =
        go_number(functions, tail + 4 * ((uint64_t)field(record, RECORD_VALUE_COUNT) + index), 4);
    return index < go_number(functions, tail + TAIL_DATA_COUNT, 1) && *ret != UINT32_MAX;
}

static struct go_call line_at(const struct go_record *record, uint32_t code)
{
    const struct go_table *table = record->table;
    int32_t file = value_at(record, field(record, RECORD_FILES), code);
    int32_t line = value_at(record, field(record, RECORD_LINES), code);

    if (file < 0 || line < 0)
        return (struct go_call){ 0 };

    uint64_t name = go_number(table->units, 4 * ((uint64_t)field(record, RECORD_UNIT) + file), 4);
    return (struct go_call){ .file = string_at(table->files, name), .line = line };
}

static int32_t inlined_call_at(const struct go_record *record, uint32_t code)
{
    const struct go_table *table = record->table;
    uint64_t slot = tail_of(table, record->offset) + sizeof(uint32_t) * VALUES_INLINED_CALL;

    if (field(record, RECORD_VALUE_COUNT) <= VALUES_INLINED_CALL)
        return -1;
    return value_at(record, go_number(table->functions, slot, 4), code);
}

size_t go_record_calls(const struct go_record *record, uint32_t code, struct go_bytes inlined,
                       struct go_call *calls, size_t most)
{
    /* runtime.inlinedCall. `site` is the offset of an instruction that has the call's own line. */
    static const struct {
        unsigned size, kind, name, site;
    } layouts[] = { { 20, 2, 12, 16 }, { 16, 0, 4, 8 } };
    const struct go_table *table = record->table;
    const __typeof__(*layouts) *layout = &layouts[table->since_1_20];
    size_t count = 0;

    for (int32_t index; count + 1 < most && (index = inlined_call_at(record, code)) >= 0;) {
        uint64_t at = (uint64_t)index * layout->size;
        const char *name = string_at(table->names, go_number(inlined, at + layout->name, 4));
        if (at + layout->size > inlined.size || !name)
            break;
        calls[count] = line_at(record, code);
        calls[count].function = name;
        calls[count++].is_wrapper = go_number(inlined, at + layout->kind, 1) == table->wrapper_kind;
        code = record->entry + go_number(inlined, at + layout->site, 4);
    }
    calls[count] = line_at(record, code);
    calls[count].function = record->name;
    calls[count].is_wrapper = record->kind == table->wrapper_kind;
    return count + 1;
}
