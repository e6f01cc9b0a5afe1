#include "unwind/variables/object_path.h"

#include <dwarf.h>
#include <inttypes.h>

#include "base/strings.h"
#include "unwind/dwarf/die.h"

enum { MAX_NESTING = 32, MAX_PENDING = 256 };

/* An object, and how we got to it. */
struct object {
    Dwarf_Die type;
    uint64_t address;
    const char *path;
    bool behind_pointer; /* so its members take "->" */
    bool in_library;     /* the path stops short of it, at a library's type */
    bool is_base;        /* of a class, or a member with no name */
    int hops;
};

static bool is_record(Dwarf_Die *type)
{
    int tag = dwarf_tag(type);

    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static uint64_t size_of(Dwarf_Die *type)
{
    Dwarf_Word size;

    return dwarf_aggregate_size(type, &size) == 0 ? size : 0;
}

/* False for what takes no room of its own in the record. */
static bool locate_member(const struct object *record, Dwarf_Die *member, struct object *ret)
{
    int tag = dwarf_tag(member);
    Dwarf_Word offset = 0;

    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
        dwarf_hasattr(member, DW_AT_declaration) || dwarf_hasattr(member, DW_AT_bit_size) ||
        (dwarf_hasattr(member, DW_AT_data_member_location) &&
         !die_number(member, DW_AT_data_member_location, &offset)))
        return false;
    *ret = *record;
    ret->address += offset;
    ret->is_base = !dwarf_diename(member);
    return die_bare_type(member, &ret->type);
}

/* Every method has a `this`, so the class says more. A lambda's class has no name of use. */
static const char *name_in_class(struct arena *arena, Dwarf_Die *record, const char *member)
{
    const char *class_name = dwarf_diename(record);
    int length = class_name ? (int)strcspn(class_name, "<") : 0;

    return arena_printf(arena, "%.*s%s%.200s", length, length ? class_name : "", length ? "::" : "",
                        member);
}

static void name_member(struct arena *arena, Dwarf_Die *record, Dwarf_Die *member,
                        struct object *object)
{
    const char *name = dwarf_diename(member);

    if (!name)
        return;
    object->in_library = string_matches(name, "__* _M_*") || die_is_from_library(arena, record);
    if (object->in_library)
        return;
    /* Only Go has a dot in the name of a type, and it has no arrow. */
    object->behind_pointer &= !string_contains(dwarf_diename(record), ".");
    if (string_is(object->path, "this"))
        object->path = name_in_class(arena, record, name);
    else
        object->path = arena_printf(arena, "%s%s%.200s", object->path,
                                    object->behind_pointer ? "->" : ".", name);
    object->behind_pointer = false;
}

/* A base class is left out, since the derived one has all its fields. */
static void note_record(struct object_search *search, const struct object *record)
{
    if (!record->is_base && search->record_count < MOST_RECORDS)
        search->records[search->record_count++] =
            (struct located_record){ record->type, record->address };
}

static bool enter_member(struct object_search *search, struct object *object)
{
    Dwarf_Die record = object->type, member;
    struct object inner;

    die_each_child(&member, &record) {
        if (!locate_member(object, &member, &inner) || search->address < inner.address)
            continue;
        /* An empty base class claims one byte, which is really the first member's. */
        uint64_t size = size_of(&inner.type);
        bool inside =
            search->address - inner.address < size && (size > 1 || !is_record(&inner.type));
        /* clang only declares a class that a library constructs, such as std::condition_variable.
         */
        if (dwarf_hasattr(&inner.type, DW_AT_declaration))
            inside = !inner.is_base && search->address == inner.address;
        if (!inside)
            continue;
        name_member(search->arena, &record, &member, &inner);
        note_record(search, object);
        *object = inner;
        return true;
    }
    return false;
}

static uint64_t dimension_length(Dwarf_Die *dimension)
{
    Dwarf_Word bound;

    if (die_number(dimension, DW_AT_count, &bound))
        return bound;
    return die_number(dimension, DW_AT_upper_bound, &bound) ? bound + 1 : 0;
}

static bool enter_element(struct object_search *search, struct object *object)
{
    Dwarf_Die array = object->type, element, dimension;
    uint64_t stride = size_of(&array), offset = search->address - object->address;

    if (!die_bare_type(&array, &element) || (object->in_library && !is_record(&element)))
        return false;
    /* An array of bytes is storage for something of another type. */
    if (size_of(&element) <= 1) {
        if (offset)
            object->path = arena_printf(search->arena, "%s+%" PRIu64, object->path, offset);
        return false;
    }
    if (object->behind_pointer)
        object->path = arena_printf(search->arena, "(*%s)", object->path);
    object->behind_pointer = false;
    die_each_child(&dimension, &array) {
        uint64_t length = dimension_length(&dimension);
        if (length == 0 || stride < length)
            return false;
        stride /= length;
        object->path =
            arena_printf(search->arena, "%s[%" PRIu64 "]", object->path, offset / stride);
        offset %= stride;
    }
    object->type = element;
    object->address = search->address - offset;
    return true;
}

static const char *path_inside(struct object_search *search, struct object object)
{
    if (search->address - object.address >= size_of(&object.type))
        return NULL;
    search->record_count = 0;
    object.is_base = false;
    for (int i = 0; i < MAX_NESTING; i++)
        if (dwarf_tag(&object.type) == DW_TAG_array_type
                ? !enter_element(search, &object)
                : !is_record(&object.type) || !enter_member(search, &object))
            break;
    return object.behind_pointer ? NULL : object.path;
}

/* `pointer` becomes the object at `target`. */
static bool follow(struct object *pointer, uint64_t target)
{
    pointer->behind_pointer = dwarf_tag(&pointer->type) == DW_TAG_pointer_type;
    pointer->in_library = false;
    pointer->address = target;
    pointer->hops--;
    return target && die_bare_type(&pointer->type, &pointer->type) && is_record(&pointer->type);
}

struct pending {
    struct object items[MAX_PENDING];
    size_t count;
};

static void add_members(struct object_search *search, struct object *record,
                        struct pending *pending)
{
    Dwarf_Die member;
    struct object inner;

    die_each_child(&member, &record->type) {
        if (!search->work_left || pending->count == MAX_PENDING)
            return;
        search->work_left--;
        if (!locate_member(record, &member, &inner) ||
            !(is_record(&inner.type) || die_is_pointer(&inner.type)))
            continue;
        name_member(search->arena, &record->type, &member, &inner);
        pending->items[pending->count++] = inner;
    }
}

/* A reference to the object itself is only another name for it. */
static const char *path_behind(struct object_search *search, const struct object *target)
{
    const char *path = path_inside(search, *target);
    Dwarf_Die type = target->type;

    /* But Go reaches a channel, or a variable that has moved to the heap, in no other way. */
    if (target->address == search->address && string_starts_with(dwarf_diename(&type), "hchan<"))
        return target->path + (*target->path == '&');
    if (*target->path == '&' && (path || target->address == search->address))
        return (path ?: target->path) + 1;
    return path == target->path ? NULL : path;
}

const char *object_path(struct object_search *search, const char *name, Dwarf_Die *type,
                        struct place place, int hops)
{
    struct object start = { .type = *type, .address = place.number, .path = name, .hops = hops };
    struct pending pending;

    if (place.kind != PLACE_MEMORY && (place.kind != PLACE_VALUE || !hops ||
                                       !die_is_pointer(type) || !follow(&start, place.number)))
        return NULL;
    if (hops == 0)
        return path_inside(search, start);
    pending.items[0] = start;
    for (pending.count = 1; pending.count > 0;) {
        struct object object = pending.items[--pending.count];
        uint64_t target;
        const char *path;
        if (object.hops == 0) {
            if ((path = path_behind(search, &object)))
                return path;
        } else if (is_record(&object.type)) {
            add_members(search, &object, &pending);
        } else if (die_is_pointer(&object.type) &&
                   memory_read_u64(search->memory, object.address, &target) &&
                   follow(&object, target)) {
            pending.items[pending.count++] = object;
        }
    }
    return NULL;
}
