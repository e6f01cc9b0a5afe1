#include "unwind/go/go_types.h"

#include <sys/param.h>

#include "unwind/go/go_image.h"

/* internal/abi.StructType, the same from Go 1.19 on. Every descriptor has the first six words. */
struct descriptor {
    uint64_t size, pointer_bytes;
    uint32_t hash;
    uint8_t flags, alignment, field_alignment, kind;
    uint64_t equal, collector_data;
    uint32_t name, pointer_type;
    uint64_t package, fields, field_count, field_capacity;
};

struct field {
    uint64_t name, type, offset;
};

/* With FLAG_EXTRA_STAR, the name is shared with the pointer type, and has a "*" to drop. */
enum { FLAG_EXTRA_STAR = 2, KIND_MASK = 31, KIND_STRUCT = 25 };
/* Far beyond any structure of the runtime's. */
enum { MOST_FIELDS = 1024, LARGEST_OFFSET = 1 << 24 };

/* A name is a byte of flags, its length as a varint, and its text. Empty if it is out of bounds. */
static struct go_bytes name_at(const struct module *module, uint64_t file_address)
{
    struct go_bytes bytes = go_file_bytes(module, file_address);
    size_t length = go_number(bytes, 1, 1), start = 2;

    if (length & 0x80)
        length = (length & 0x7f) | go_number(bytes, start++, 1) << 7;
    return start + length <= bytes.size ? (struct go_bytes){ bytes.start + start, length }
                                        : (struct go_bytes){ 0 };
}

static struct go_bytes type_name(const struct module *module, const struct descriptor *descriptor)
{
    struct go_bytes name = name_at(module, module->image->go->types + descriptor->name);

    if (name.size && (descriptor->flags & FLAG_EXTRA_STAR))
        return (struct go_bytes){ name.start + 1, name.size - 1 };
    return name;
}

static bool is_struct(const struct descriptor *descriptor)
{
    return (descriptor->kind & KIND_MASK) == KIND_STRUCT && descriptor->alignment <= 8 &&
           descriptor->field_count == descriptor->field_capacity &&
           descriptor->field_count - 1 < MOST_FIELDS;
}

/* No list has the named types, so they are found by their shape. */
static void index_structs(struct module *module)
{
    struct go_image *go = module->image->go;
    struct arena *arena = &module->image->arena;
    struct go_bytes types = go_file_bytes(module, go->types);
    size_t size = MIN(types.size, go->types_end - go->types);
    struct descriptor descriptor;

    go->structs_indexed = true;
    for (size_t at = 0; at + sizeof descriptor <= size; at += 8) {
        if ((types.start[at + offsetof(struct descriptor, kind)] & KIND_MASK) != KIND_STRUCT)
            continue;
        memcpy(&descriptor, types.start + at, sizeof descriptor);
        if (!is_struct(&descriptor) || descriptor.name >= size)
            continue;
        struct go_bytes name = type_name(module, &descriptor);
        uint64_t key = hash_bytes(0, name.start, name.size), address = go->types + at;
        if (name.size && !map_get(&go->structs, key))
            map_put(arena, &go->structs, key, arena_copy(arena, &address, sizeof address));
    }
}

/* Pointers are read from the target, since a relocatable file need not have their values. */
static bool read_struct(const struct module *module, uint64_t address, struct descriptor *ret)
{
    return memory_read(module->space->source.memory, address, ret, sizeof *ret) && is_struct(ret);
}

static bool find_struct(struct module *module, const char *type, struct descriptor *ret)
{
    const struct go_image *go = module->image->go;

    if (!go->structs_indexed)
        index_structs(module);

    const uint64_t *address = map_get(&go->structs, hash_bytes(0, type, strlen(type)));
    return address && read_struct(module, *address + module->bias, ret);
}

static bool find_field(const struct module *module, const struct descriptor *descriptor,
                       const char *wanted, size_t length, struct field *ret)
{
    for (uint64_t i = 0; i < descriptor->field_count; i++) {
        if (!memory_read(module->space->source.memory, descriptor->fields + i * sizeof *ret, ret,
                         sizeof *ret))
            return false;
        struct go_bytes name = name_at(module, ret->name - module->bias);
        if (length && name.size == length && memcmp(name.start, wanted, length) == 0)
            return ret->offset <= descriptor->size && ret->offset < LARGEST_OFFSET;
    }
    return false;
}

int module_go_field(struct module *module, const char *type, const char *path)
{
    struct descriptor descriptor;
    struct field field;
    int offset = 0;

    if (!find_struct(module, type, &descriptor))
        return -1;
    for (;;) {
        size_t length = strcspn(path, ".");
        if (!find_field(module, &descriptor, path, length, &field))
            return -1;
        offset += (int)field.offset;
        if (!path[length])
            return offset;
        if (!read_struct(module, field.type, &descriptor))
            return -1;
        path += length + 1;
    }
}

uint64_t module_go_struct_size(struct module *module, const char *type)
{
    struct descriptor descriptor;

    return find_struct(module, type, &descriptor) ? descriptor.size : 0;
}

const char *module_go_type_name(struct module *module, uint64_t descriptor, struct arena *arena)
{
    const struct go_image *go = module->image->go;
    uint64_t address = descriptor - module->bias;
    struct descriptor common = { 0 };

    /* A type that reflect has made at run time is on the heap, and has its name elsewhere. */
    if (address < go->types || address >= go->types_end ||
        !elf_file_read(module->image->file, address, &common, offsetof(struct descriptor, package)))
        return NULL;

    struct go_bytes name = type_name(module, &common);
    return name.size ? arena_strndup(arena, (const char *)name.start, name.size) : NULL;
}
