#include "inspector/runtimes/python/objects/types.h"

#include "base/strings.h"

uint64_t python_word(const struct python *python, uint64_t address)
{
    uint64_t word;

    memory_read_u64(python->memory, address, &word);
    return word;
}

int64_t python_signed(const struct python *python, uint64_t address, size_t size)
{
    uint64_t value;

    memory_read_sized(python->memory, address, size, &value);
    return size == 1 ? (int8_t)value : size == 4 ? (int32_t)value : (int64_t)value;
}

bool python_spend(struct python *python, size_t words)
{
    python->budget -= words < python->budget ? words : python->budget;
    return python->budget;
}

void *python_copy(struct python *python, uint64_t address, uint64_t count, size_t size)
{
    /* One absurd length, as in an object that has just been freed, must not use up the budget. */
    enum { MOST_BYTES = 16 << 20 };

    if (count > MOST_BYTES / size || !python_spend(python, 1 + count * size / 8))
        return NULL;
    void *copy = arena_alloc(python->arena, count + 1, size);
    return !count || memory_read(python->memory, address, copy, count * size) ? copy : NULL;
}

/* The type of a type is `type`, or a metaclass whose own type leads there. */
static bool is_type(const struct python *python, uint64_t address)
{
    enum { MOST_METACLASSES = 4 };

    for (int i = 0; i < MOST_METACLASSES && address; i++) {
        address = python_word(python, address + python->layout->object_type);
        if (address == python->type_type)
            return true;
    }
    return false;
}

const struct python_type *type_at(struct python *python, uint64_t address)
{
    static const struct python_type no_type = { .name = "" };
    const uint64_t makes_types = UINT64_C(1) << 31;
    const struct python_layout *layout = python->layout;
    struct python_type *type = map_get(&python->types, address);
    char name[96];

    if (type)
        return type;
    if (!address || address % 8 || !is_type(python, address))
        return &no_type;
    uint64_t metaclass = python_word(python, address + layout->object_type);
    if (!(python_word(python, metaclass + layout->type_flags) & makes_types) ||
        !memory_read_string(python->memory, python_word(python, address + layout->type_name), name,
                            sizeof name))
        return &no_type;
    type = arena_new(python->arena, struct python_type);
    *type = (struct python_type){
        .address = address,
        .flags = python_word(python, address + layout->type_flags),
        .basic_size = python_word(python, address + layout->type_basic_size),
        .base = python_word(python, address + layout->type_base),
        .name = arena_strdup(python->arena, name),
    };
    map_put(python->arena, &python->types, address, type);
    return type;
}

const struct python_type *type_of(struct python *python, uint64_t object)
{
    bool may_be_object = object && object % 8 == 0;

    return type_at(python,
                   may_be_object ? python_word(python, object + python->layout->object_type) : 0);
}

uint64_t python_type(struct python *python, uint64_t object)
{
    return type_of(python, object)->address;
}

const char *python_type_name(struct python *python, uint64_t object)
{
    return type_of(python, object)->name;
}

uint64_t python_basic_size(struct python *python, uint64_t object)
{
    return type_of(python, object)->basic_size;
}

bool python_is(struct python *python, uint64_t object, const char *names)
{
    const struct python_type *type = type_of(python, object);

    for (int i = 0; i < MOST_BASES && type->address; i++, type = type_at(python, type->base))
        if (string_matches(type->name, names))
            return true;
    return false;
}

const char *python_class_name(struct python *python, uint64_t type)
{
    const struct python_type *found = type_at(python, type);

    return found->address ? found->name : NULL;
}
