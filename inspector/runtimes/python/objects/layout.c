#include "base/strings.h"
#include "inspector/runtimes/python/objects/objects.h"

/* The start of _Py_DebugOffsets, which is the same in every version that has it. */
struct published_header {
    char cookie[8];
    uint64_t version, free_threaded;
};

static int *member(struct python_layout *layout, const struct published_offset *offset)
{
    return (int *)((char *)layout + offset->ours);
}

static bool take_published_offsets(const struct python *python, struct python_layout *layout)
{
    enum { LARGEST_OFFSET = 1 << 20 };
    struct published_header header;

    if (!memory_read(python->memory, python->runtime, &header, sizeof header) ||
        memcmp(header.cookie, "xdebugpy", sizeof header.cookie) != 0 ||
        (header.version >> 16 & 0xff) != (uint64_t)layout->minor ||
        header.free_threaded != layout->free_threaded)
        return false;
    for (size_t i = 0; i < COUNT_OF(layout->compared); i++)
        if (python_word(python, python->runtime + layout->compared[i].theirs) !=
            (uint64_t)*member(layout, &layout->compared[i]))
            return false;
    for (size_t i = 0; i < COUNT_OF(layout->adopted); i++) {
        uint64_t offset = python_word(python, python->runtime + layout->adopted[i].theirs);
        if (offset > LARGEST_OFFSET)
            return false;
        *member(layout, &layout->adopted[i]) = (int)offset;
    }
    return true;
}

/* A build that traces references, for one, has a longer header on every object. */
static bool is_type_type(const struct python *python, const struct python_layout *layout,
                         uint64_t type)
{
    char name[8];

    return python_word(python, type + layout->object_type) == type &&
           python_word(python, type + layout->type_dict_offset) == (uint64_t)layout->type_dict &&
           memory_read_string(python->memory, python_word(python, type + layout->type_name), name,
                              sizeof name) &&
           string_is(name, "type");
}

bool python_choose_layout(struct python *python, int minor, struct python_layout *storage)
{
    for (size_t i = 0; i < python_layout_count; i++) {
        *storage = python_layouts[i];
        /* A program that embeds Python may have its own copy. The library's then points to that. */
        uint64_t type = python_word(python, python->type_type + storage->object_type);
        if (storage->minor == minor && is_type_type(python, storage, type) &&
            (minor < 13 || take_published_offsets(python, storage))) {
            python->type_type = type;
            python->layout = storage;
            return true;
        }
    }
    return false;
}
