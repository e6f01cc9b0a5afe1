#include "inspector/runtimes/jvm/layout.h"

#include <stdio.h>

#include "base/map.h"
#include "unwind/symbols/symbols.h"

/* The longest table, that of the flags, has about 1,300 rows. */
enum { MOST_ROWS = 8192, LONGEST_NAME = 96 };

struct tables {
    struct module *libjvm;
    const struct memory *memory;
    struct arena *arena;
    struct map values; /* by the hash of a name */
};

static uint64_t word_at(const struct tables *tables, uint64_t address, size_t size)
{
    uint64_t value;

    memory_read_sized(tables->memory, address, size, &value);
    return value;
}

/* The variable gHotSpotVM<table><what>, or 0. */
static uint64_t exported(const struct tables *tables, const char *table, const char *what)
{
    const char *name = arena_printf(tables->arena, "gHotSpotVM%s%s", table, what);
    struct symbol symbol;

    return module_find_export(tables->libjvm, name, &symbol) ? word_at(tables, symbol.address, 8)
                                                             : 0;
}

/* Reads the string that `slot` points to. False at the null one that ends a table. */
static bool read_name(const struct tables *tables, uint64_t slot, char *ret)
{
    uint64_t text = word_at(tables, slot, 8);

    return text && memory_read_string(tables->memory, text, ret, LONGEST_NAME);
}

static void remember(struct tables *tables, const char *name, uint64_t value)
{
    map_put(tables->arena, &tables->values, hash_bytes(0, name, strlen(name)),
            arena_copy(tables->arena, &value, sizeof value));
}

/* Leaves `ret` alone if none of the space-separated names is known. */
static bool look_up(const struct tables *tables, const char *names, uint64_t *ret)
{
    while (*names) {
        size_t length = strcspn(names, " ");
        const uint64_t *value = map_get(&tables->values, hash_bytes(0, names, length));
        if (value) {
            *ret = *value;
            return true;
        }
        names += length + (names[length] == ' ');
    }
    return false;
}

static void read_fields(struct tables *tables)
{
    uint64_t row = exported(tables, "Struct", "s");
    uint64_t stride = exported(tables, "Struct", "EntryArrayStride");
    uint64_t type_at = exported(tables, "Struct", "EntryTypeNameOffset");
    uint64_t field_at = exported(tables, "Struct", "EntryFieldNameOffset");
    uint64_t static_at = exported(tables, "Struct", "EntryIsStaticOffset");
    uint64_t offset_at = exported(tables, "Struct", "EntryOffsetOffset");
    uint64_t address_at = exported(tables, "Struct", "EntryAddressOffset");
    char type[LONGEST_NAME], field[LONGEST_NAME], name[2 * LONGEST_NAME + 2];

    for (int i = 0; i < MOST_ROWS && read_name(tables, row + type_at, type) &&
                    read_name(tables, row + field_at, field);
         i++, row += stride) {
        bool is_static = word_at(tables, row + static_at, 4);
        snprintf(name, sizeof name, "%s::%s", type, field);
        remember(tables, name, word_at(tables, row + (is_static ? address_at : offset_at), 8));
    }
}

/* A table whose rows are a name and a value. */
struct named_rows {
    uint64_t first, count, stride, name_at, value_at, value_size;
};

static void read_rows(struct tables *tables, struct named_rows rows)
{
    char name[LONGEST_NAME];

    for (uint64_t i = 0, row = rows.first;
         i < rows.count && i < MOST_ROWS && read_name(tables, row + rows.name_at, name);
         i++, row += rows.stride)
        remember(tables, name, word_at(tables, row + rows.value_at, rows.value_size));
}

static void read_exported_rows(struct tables *tables, const char *table, const char *name,
                               const char *value, size_t value_size)
{
    read_rows(tables, (struct named_rows){ .first = exported(tables, table, "s"),
                                           .count = MOST_ROWS,
                                           .stride = exported(tables, table, "EntryArrayStride"),
                                           .name_at = exported(tables, table, name),
                                           .value_at = exported(tables, table, value),
                                           .value_size = value_size });
}

static void read_flags(struct tables *tables)
{
    struct named_rows rows = { .value_size = 8 };

    if (!look_up(tables, "JVMFlag::flags", &rows.first) ||
        !look_up(tables, "JVMFlag::numFlags", &rows.count) ||
        !look_up(tables, "JVMFlag", &rows.stride) ||
        !look_up(tables, "JVMFlag::_name", &rows.name_at) ||
        !look_up(tables, "JVMFlag::_addr", &rows.value_at))
        return;
    rows.first = word_at(tables, rows.first, 8);
    rows.count = word_at(tables, rows.count, 8);
    read_rows(tables, rows);
}

bool jvm_read_layout(struct module *libjvm, const struct memory *memory, struct jvm_layout *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct tables tables = { .libjvm = libjvm, .memory = memory, .arena = &arena };
    bool complete = true;

    read_fields(&tables);
    read_exported_rows(&tables, "Type", "EntryTypeNameOffset", "EntrySizeOffset", 8);
    read_exported_rows(&tables, "IntConstant", "EntryNameOffset", "EntryValueOffset", 4);
    read_exported_rows(&tables, "LongConstant", "EntryNameOffset", "EntryValueOffset", 8);
    read_flags(&tables);
    *ret = (struct jvm_layout){ 0 };
#define REQUIRE(member, names) complete &= look_up(&tables, names, &ret->member);
#define ACCEPT(member, names) look_up(&tables, names, &ret->member);
    REQUIRED_LAYOUT(REQUIRE)
    OPTIONAL_LAYOUT(ACCEPT)
    return complete;
}
