/* Strings, numbers and sequences. */
#include <sys/param.h>

#include "inspector/runtimes/python/objects/types.h"

static char *put_utf8(char *out, uint32_t point)
{
    /* A file name's undecodable bytes are kept as these surrogates. */
    bool is_raw_byte = point >= 0xdc80 && point <= 0xdcff;

    if (point < 0x80 || is_raw_byte) {
        *out++ = (char)point;
        return out;
    }
    if (point > 0x10ffff || (point >= 0xd800 && point <= 0xdfff))
        point = 0xfffd;
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80U >> more | point >> 6 * more);
    while (more--)
        *out++ = (char)(0x80 | (point >> 6 * more & 0x3f));
    return out;
}

static const char *read_string(struct python *python, uint64_t object)
{
    enum { LONGEST = 4096, KIND = 7, COMPACT = 8, ASCII = 16 };
    const struct python_layout *layout = python->layout;
    uint64_t state = python_word(python, object + layout->string_state) >> layout->string_kind_bit;
    uint64_t length = python_word(python, object + layout->string_length);
    size_t width = state & KIND;

    if (width != 1 && width != 2 && width != 4)
        return NULL;
    length = MIN(length, LONGEST);
    /* An instance of a subclass has a pointer to its text, where the others have the text. */
    uint64_t start = !(state & COMPACT) ? python_word(python, object + layout->string_text)
                     : state & ASCII    ? object + layout->string_ascii_text
                                        : object + layout->string_text;
    const char *units = python_copy(python, start, length, width);
    if (!units || state & ASCII)
        return units;

    char *text = arena_array(python->arena, 4 * length + 1, char), *out = text;
    for (size_t i = 0; i < length; i++) {
        uint32_t point = 0;
        memcpy(&point, units + i * width, width);
        out = put_utf8(out, point);
    }
    return text;
}

const char *python_string(struct python *python, uint64_t object)
{
    const char *text = map_get(&python->strings, object);

    if (!text && type_of(python, object)->flags & TYPE_STRING) {
        text = read_string(python, object);
        if (text)
            map_put(python->arena, &python->strings, object, text);
    }
    return text;
}

static uint64_t length_of(const struct python *python, uint64_t object)
{
    return python_word(python, object + python->layout->object_length);
}

bool python_int(struct python *python, uint64_t object, uint64_t *ret)
{
    enum { DIGIT_BITS = 30, TAG_BITS = 3, TAG_NEGATIVE = 2 };
    uint32_t digits[3] = { 0 };

    *ret = 0;
    if (!(type_of(python, object)->flags & TYPE_INT))
        return false;
    uint64_t size = length_of(python, object);
    bool tagged = python->layout->minor >= 12;
    bool negative = tagged ? (size & 3) == TAG_NEGATIVE : (int64_t)size < 0;
    uint64_t count = tagged ? size >> TAG_BITS : negative ? -size : size;
    if (count > COUNT_OF(digits) ||
        (count && !memory_read(python->memory, object + python->layout->int_digits, digits,
                               count * sizeof *digits)) ||
        digits[2] >> (64 - 2 * DIGIT_BITS))
        return false;
    uint64_t value =
        digits[0] | (uint64_t)digits[1] << DIGIT_BITS | (uint64_t)digits[2] << 2 * DIGIT_BITS;
    *ret = negative ? -value : value;
    return true;
}

const uint8_t *python_bytes(struct python *python, uint64_t object, size_t *size_ret)
{
    uint64_t size = length_of(python, object);
    const uint8_t *bytes = type_of(python, object)->flags & TYPE_BYTES
                               ? python_copy(python, object + python->layout->bytes_data, size, 1)
                               : NULL;

    *size_ret = bytes ? size : 0;
    return bytes;
}

static struct python_objects array_at(struct python *python, uint64_t address, uint64_t count)
{
    uint64_t *items = python_copy(python, address, count, sizeof *items);

    return (struct python_objects){ .items = items, .count = items ? count : 0 };
}

static struct python_objects set_elements(struct python *python, uint64_t set)
{
    const struct python_layout *layout = python->layout;
    struct python_objects elements = { 0 };
    uint64_t count = python_word(python, set + layout->set_mask) + 1;
    const struct {
        uint64_t key;
        int64_t hash; /* -1 where an element was removed */
    } *table =
        python_copy(python, python_word(python, set + layout->set_table), count, sizeof *table);

    for (size_t i = 0; table && i < count; i++)
        if (table[i].key && table[i].hash != -1)
            list_add(python->arena, &elements, table[i].key);
    return elements;
}

/* No header declares these; see Modules/_collectionsmodule.c. */
static struct python_objects deque_elements(struct python *python, uint64_t deque)
{
    enum { BLOCK_ITEMS = 64, LONGEST = 1 << 18 };
    struct {
        uint64_t length, left_block, right_block, left_index;
    } head;
    struct {
        uint64_t left, items[BLOCK_ITEMS], right;
    } block;
    struct python_objects elements = { 0 };

    if (!memory_read(python->memory, deque + python->layout->object_length, &head, sizeof head) ||
        head.left_index >= BLOCK_ITEMS || head.length > LONGEST)
        return elements;
    for (uint64_t at = head.left_block, first = head.left_index;
         elements.count < head.length && python_spend(python, BLOCK_ITEMS) &&
         memory_read(python->memory, at, &block, sizeof block);
         at = block.right, first = 0)
        for (size_t i = first; i < BLOCK_ITEMS && elements.count < head.length; i++)
            list_add(python->arena, &elements, block.items[i]);
    return elements;
}

struct python_objects python_elements(struct python *python, uint64_t object)
{
    const struct python_layout *layout = python->layout;
    uint64_t flags = type_of(python, object)->flags;

    if (flags & TYPE_TUPLE)
        return array_at(python, object + layout->tuple_items, length_of(python, object));
    if (flags & TYPE_LIST)
        return array_at(python, python_word(python, object + layout->list_items),
                        length_of(python, object));
    if (python_is(python, object, "set frozenset"))
        return set_elements(python, object);
    if (python_is(python, object, "collections.deque"))
        return deque_elements(python, object);
    return (struct python_objects){ 0 };
}

uint64_t python_method_self(struct python *python, uint64_t method)
{
    if (python_is(python, method, "builtin_function_or_method"))
        return python_word(python, method + python->layout->builtin_self);
    if (python_is(python, method, "method"))
        return python_word(python, method + python->layout->method_self);
    return 0;
}

const char *python_builtin_name(struct python *python, uint64_t method)
{
    /* Its first field is a PyMethodDef, which starts with the name. */
    uint64_t definition = python_word(python, method + python->layout->object_size);
    char name[32];

    return python_is(python, method, "builtin_function_or_method") &&
                   memory_read_string(python->memory, python_word(python, definition), name,
                                      sizeof name)
               ? arena_copy(python->arena, name, strlen(name) + 1)
               : NULL;
}

uint64_t python_referent(struct python *python, uint64_t reference)
{
    if (!python_is(python, reference, "weakref weakref.ReferenceType"))
        return 0;

    uint64_t object = python_word(python, reference + python->layout->weak_referent);
    return python_is(python, object, "NoneType") ? 0 : object;
}
