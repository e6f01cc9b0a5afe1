/* Dictionaries, and the forms in which objects store their attributes. */
#include "base/strings.h"
#include "inspector/runtimes/python/objects/types.h"

/* The entries follow a hash table of indices, which are as narrow as its size allows. */
static uint64_t index_bytes(const struct python *python, uint64_t keys)
{
    uint64_t size = python_word(python, keys + python->layout->keys_index_size);

    if (python->layout->minor >= 11)
        return UINT64_C(1) << (size & 63);
    return size * (size <= 0xff ? 1 : size <= 0xffff ? 2 : 4);
}

void add_dict_entries(struct python *python, uint64_t keys, uint64_t values,
                      struct python_items *ret)
{
    const struct python_layout *layout = python->layout;
    /* An entry is a hash, a key and a value. From 3.11, one whose key is a string has no hash. */
    size_t words =
        layout->minor >= 11 && python_signed(python, keys + layout->keys_kind, 1) ? 2 : 3;
    uint64_t count = python_word(python, keys + layout->keys_count);
    const uint64_t *entries = python_copy(
        python, keys + layout->keys_indices + index_bytes(python, keys), count, words * 8);

    /* From 3.13 an instance can have room for fewer values than its class now has keys. */
    if (values && layout->minor >= 13) {
        uint8_t capacity = (uint8_t)python_word(python, values);
        count = count < capacity ? count : capacity;
    }
    for (size_t i = 0; entries && i < count; i++) {
        uint64_t key = entries[(i + 1) * words - 2];
        uint64_t value = values ? python_word(python, values + layout->values_items + 8 * i)
                                : entries[(i + 1) * words - 1];
        if (key && value)
            list_add(python->arena, ret,
                     (struct python_item){ python_string(python, key), key, value });
    }
}

struct python_items python_dict_items(struct python *python, uint64_t dict)
{
    struct python_items *items = map_get(&python->dicts, dict);

    if (items)
        return *items;
    if (!(type_of(python, dict)->flags & TYPE_DICT))
        return (struct python_items){ 0 };
    items = arena_new(python->arena, struct python_items);
    add_dict_entries(python, python_word(python, dict + python->layout->dict_keys),
                     python_word(python, dict + python->layout->dict_values), items);
    map_put(python->arena, &python->dicts, dict, items);
    return *items;
}

static uint64_t find_item(struct python *python, struct python_items items, const char *name)
{
    /* Comparing a name that is already here costs far less than reading a word. */
    enum { NAMES_PER_WORD = 64 };

    if (!python_spend(python, items.count / NAMES_PER_WORD))
        return 0;
    list_each(item, &items)
        if (string_is(item->name, name))
            return item->value;
    return 0;
}

uint64_t python_dict_get(struct python *python, uint64_t dict, const char *key)
{
    return find_item(python, python_dict_items(python, dict), key);
}

/* Gives the object's dictionary; or 0, and then perhaps values that go with its class's keys. */
static uint64_t find_storage(struct python *python, uint64_t object, const struct python_type *type,
                             uint64_t *values_ret)
{
    const struct python_layout *layout = python->layout;

    *values_ret = 0;
    if (layout->minor < 11 || !(type->flags & TYPE_MANAGED_DICT)) {
        int64_t offset = python_signed(python, type->address + layout->type_dict_offset, 8);
        return offset > 0 ? python_word(python, object + offset) : 0;
    }

    uint64_t dict = python_word(python, object + layout->managed_dict);
    if (layout->minor == 11 && !dict)
        *values_ret = python_word(python, object + layout->managed_dict - 8);
    else if (layout->minor == 12 && dict & 1)
        *values_ret = dict + 1;
    else if (layout->minor >= 13 && !dict && type->flags & TYPE_INLINE_VALUES &&
             python_signed(python, object + type->basic_size + layout->values_valid, 1))
        *values_ret = object + type->basic_size;
    return *values_ret ? 0 : dict;
}

static void add_members(struct python *python, uint64_t object, const struct python_type *type,
                        struct python_items *ret)
{
    enum { MOST_MEMBERS = 256, HOLDS_OBJECT = 6, HOLDS_OBJECT_OR_RAISES = 16 };
    struct {
        uint64_t name;
        int32_t kind;
        uint64_t offset, flags, documentation;
    } member; /* PyMemberDef, which is part of the stable ABI */
    uint64_t at = python_word(python, type->address + python->layout->type_members);
    char name[64];

    for (int i = 0; at && i < MOST_MEMBERS && python_spend(python, sizeof member / 8) &&
                    memory_read(python->memory, at, &member, sizeof member) && member.name;
         i++, at += sizeof member) {
        if (member.kind != HOLDS_OBJECT && member.kind != HOLDS_OBJECT_OR_RAISES)
            continue;
        uint64_t value = python_word(python, object + member.offset);
        if (value && memory_read_string(python->memory, member.name, name, sizeof name) &&
            !string_is(name, "__dict__"))
            list_add(python->arena, ret,
                     (struct python_item){ arena_strdup(python->arena, name), 0, value });
    }
}

struct python_items python_attributes(struct python *python, uint64_t object)
{
    struct python_items *items = map_get(&python->attributes, object);
    const struct python_type *type = type_of(python, object);
    uint64_t values;

    if (items || !type->address)
        return items ? *items : (struct python_items){ 0 };
    items = arena_new(python->arena, struct python_items);
    *items = python_dict_items(python, find_storage(python, object, type, &values));
    /* So that adding to it makes a copy, and leaves the dictionary's own list alone. */
    items->capacity = items->count;
    if (values)
        add_dict_entries(python,
                         python_word(python, type->address + python->layout->type_shared_keys),
                         values, items);
    for (int i = 0; i < MOST_BASES && type->address; i++, type = type_at(python, type->base))
        add_members(python, object, type, items);
    map_put(python->arena, &python->attributes, object, items);
    return *items;
}

uint64_t python_attribute(struct python *python, uint64_t object, const char *name)
{
    uint64_t value = find_item(python, python_attributes(python, object), name);
    uint64_t type = python_class_name(python, object) ? object : python_type(python, object);

    if (value || !type)
        return value;

    struct python_objects classes =
        python_elements(python, python_word(python, type + python->layout->type_mro));
    for (size_t i = 0; !value && i < classes.count && i < MOST_BASES; i++)
        value = python_dict_get(
            python, python_word(python, classes.items[i] + python->layout->type_dict), name);
    /* A slot that was never assigned has only its descriptor. */
    return python_is(python, value, "member_descriptor") ? 0 : value;
}
