/* Symbols, and the names and fields of classes. */
#include <sys/param.h>

#include "inspector/runtimes/jvm/vm.h"

enum { LONGEST_SYMBOL = 512, MOST_FIELDS = 4096, ACCESS_STATIC = 8 };
/* In a metaspace array of bytes or shorts, the items follow an int. */
enum { ARRAY_ITEMS = 4 };

uint32_t vm_next_number(const struct vm *vm, uint64_t *position)
{
    enum { MOST_BYTES = 5, FIRST_HIGH_BYTE = 192, BITS = 6, FIRST_WITHOUT_ZERO = 20 };
    uint32_t excluded = vm->version >= FIRST_WITHOUT_ZERO, sum = 0;

    for (unsigned i = 0; i < MOST_BYTES; i++) {
        uint32_t byte = vm_read(vm, (*position)++, 1);
        if (byte < excluded)
            return 0;
        sum += (byte - excluded) << (BITS * i);
        if (byte < FIRST_HIGH_BYTE)
            break;
    }
    return sum;
}

static char *read_symbol(const struct vm *vm, uint64_t symbol)
{
    char text[LONGEST_SYMBOL];
    size_t length = symbol ? vm_read(vm, symbol + vm->at->symbol_length, 2) : 0;

    length = MIN(length, sizeof text);
    if (!length || !memory_read(vm->memory, symbol + vm->at->symbol_text, text, length))
        return NULL;
    return arena_strndup(&vm->cache->arena, text, length);
}

static uint64_t pool_entry(const struct vm *vm, uint64_t pool, uint64_t index)
{
    return index ? vm_word(vm, pool + vm->at->pool_size + 8 * index) : 0;
}

const char *jvm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index)
{
    return read_symbol(vm, pool_entry(vm, pool, index));
}

const char *jvm_class_name(const struct vm *vm, uint64_t class)
{
    char *name = map_get(&vm->cache->class_names, class);

    if (name || !class || !(name = read_symbol(vm, vm_word(vm, class + vm->at->class_name))))
        return name;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    map_put(&vm->cache->arena, &vm->cache->class_names, class, name);
    return name;
}

struct raw_field {
    uint32_t name, signature, offset, access;
};

/* Up to version 20: six shorts, of which the last two hold the offset above a tag. */
static struct raw_field next_array_field(const struct vm *vm, uint64_t *position)
{
    enum { TAG_BITS = 2 };
    uint16_t slots[6] = { 0 };

    memory_read(vm->memory, *position, slots, sizeof slots);
    *position += sizeof slots;
    return (struct raw_field){ .access = slots[0],
                               .name = slots[1],
                               .signature = slots[2],
                               .offset = ((uint32_t)slots[5] << 16 | slots[4]) >> TAG_BITS };
}

static struct raw_field next_stream_field(const struct vm *vm, uint64_t *position)
{
    /* Each adds a number: an initial value, a generic signature, a contention group. */
    enum { FLAGS_WITH_NUMBER = 1 << 0 | 1 << 2 | 1 << 4 };
    struct raw_field field;

    field.name = vm_next_number(vm, position);
    field.signature = vm_next_number(vm, position);
    field.offset = vm_next_number(vm, position);
    field.access = vm_next_number(vm, position);
    for (int n = __builtin_popcount(vm_next_number(vm, position) & FLAGS_WITH_NUMBER); n; n--)
        vm_next_number(vm, position);
    return field;
}

const struct java_fields *jvm_class_fields(const struct vm *vm, uint64_t class)
{
    const struct jvm_layout *at = vm->at;
    struct arena *arena = &vm->cache->arena;
    struct java_fields *fields = map_get(&vm->cache->fields, class);

    if (fields)
        return fields;
    fields = arena_new(arena, struct java_fields);
    map_put(arena, &vm->cache->fields, class, fields);
    /* That of an array class is negative. */
    if (vm_int(vm, class + at->class_shape) <= 0)
        return fields;

    uint64_t pool = vm_word(vm, class + at->class_pool);
    uint64_t position = vm_word(vm, class + at->class_fields) + ARRAY_ITEMS;
    uint32_t count = at->class_field_count ? vm_read(vm, class + at->class_field_count, 2)
                                           : vm_next_number(vm, &position);
    if (!at->class_field_count)
        vm_next_number(vm, &position); /* how many the VM has added after those */
    for (uint32_t i = 0; i < count && i < MOST_FIELDS; i++) {
        struct raw_field raw = at->class_field_count ? next_array_field(vm, &position)
                                                     : next_stream_field(vm, &position);
        const char *name = jvm_pool_symbol(vm, pool, raw.name);
        uint64_t type = vm_read(vm, pool_entry(vm, pool, raw.signature) + at->symbol_text, 1);
        if (!name)
            break;
        list_add(arena, fields,
                 (struct java_field){ .name = name,
                                      .offset = raw.offset,
                                      .is_static = raw.access & ACCESS_STATIC,
                                      .is_reference = type == 'L' || type == '[' });
    }
    return fields;
}
