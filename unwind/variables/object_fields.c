#include "unwind/variables/object_fields.h"

#include <dwarf.h>
#include <sys/param.h>

#include "base/strings.h"
#include "unwind/dwarf/die.h"
#include "unwind/variables/value.h"

enum { MOST_FIELDS = 12, MOST_MEMBERS = 2000, MAX_NESTING = 8 };

/* A member that has a plain value, as a run of bits in memory. */
struct plain_member {
    const char *name;
    Dwarf_Die type;
    uint64_t address;
    unsigned first_bit, bit_count;
    bool is_flag; /* Go and Rust keep an atomic boolean in a number */
};

struct members {
    struct arena *arena;
    size_t work_left;
    struct LIST_OF(struct plain_member) plain;
};

static bool is_plain(Dwarf_Die *type)
{
    int tag = dwarf_tag(type), size = dwarf_bytesize(type);

    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && size > 0 && size <= 8;
}

/* Not a union: which of its members is in use is unknown, and another may be text. */
static bool is_structure(Dwarf_Die *type)
{
    return dwarf_tag(type) == DW_TAG_structure_type || dwarf_tag(type) == DW_TAG_class_type;
}

static bool is_stored(Dwarf_Die *member)
{
    return (dwarf_tag(member) == DW_TAG_member || dwarf_tag(member) == DW_TAG_inheritance) &&
           !dwarf_hasattr(member, DW_AT_declaration);
}

/* Moves `type` to its last member that takes all its room. An empty base class comes earlier. */
static bool enter_filling_member(Dwarf_Die *type)
{
    Dwarf_Die wrapper = *type, member, inner;
    bool found = false;

    die_each_child(&member, &wrapper) {
        if (is_stored(&member) && die_bare_type(&member, &inner) &&
            dwarf_bytesize(&inner) == dwarf_bytesize(&wrapper)) {
            *type = inner;
            found = true;
        }
    }
    return found;
}

/* The atomics of C++, Rust and Go are structures that wrap their value, in several layers. */
static void unwrap_atomic(struct arena *arena, struct plain_member *member)
{
    const char *name = dwarf_diename(&member->type);

    if (!string_matches(name, "atomic<* atomic_flag Atomic* sync/atomic.*") ||
        !die_is_from_library(arena, &member->type))
        return;
    member->is_flag = string_ends_with(name, "Bool");
    for (int i = 0; i < MAX_NESTING && is_structure(&member->type); i++)
        if (!enter_filling_member(&member->type))
            return;
}

/* DWARF 4 counts a bit field's place from the top of its word, and DWARF 5 from the record. */
static bool locate_bits(Dwarf_Die *die, struct plain_member *member)
{
    Dwarf_Word word = 8 * (Dwarf_Word)dwarf_bytesize(&member->type), count = word, first = 0;

    die_number(die, DW_AT_bit_size, &count);
    if (die_number(die, DW_AT_bit_offset, &first)) {
        if (die_number(die, DW_AT_byte_size, &word))
            word *= 8;
        first = word - first - count;
    } else {
        die_number(die, DW_AT_data_bit_offset, &first);
    }
    member->address += first / 8;
    member->first_bit = first % 8;
    member->bit_count = count;
    return count > 0 && count <= 64 - member->first_bit;
}

static void list_members(struct members *members, Dwarf_Die *record, uint64_t address, int depth)
{
    Dwarf_Die die;

    if (!is_structure(record) || depth == MAX_NESTING ||
        die_is_from_library(members->arena, record))
        return;
    die_each_child(&die, record) {
        struct plain_member member = { .name = dwarf_diename(&die) };
        Dwarf_Word offset = 0;
        if (!members->work_left)
            return;
        members->work_left--;
        /* A virtual base has an expression for its place. */
        if (!is_stored(&die) || !die_bare_type(&die, &member.type) ||
            (dwarf_hasattr(&die, DW_AT_data_member_location) &&
             !die_number(&die, DW_AT_data_member_location, &offset)))
            continue;
        member.address = address + offset;
        if (!member.name) {
            list_members(members, &member.type, member.address, depth + 1);
            continue;
        }
        unwrap_atomic(members->arena, &member);
        if (is_plain(&member.type) && locate_bits(&die, &member))
            list_add(members->arena, &members->plain, member);
    }
}

/* Null if it cannot be read. */
static const char *read_member(const struct memory *memory, struct plain_member *member,
                               struct arena *arena)
{
    uint64_t bits = 0;

    if (!memory_read(memory, member->address, &bits,
                     (member->first_bit + member->bit_count + 7) / 8))
        return NULL;
    if (member->is_flag)
        return bits ? "true" : "false";
    return format_plain_value(&member->type, bits >> member->first_bit, member->bit_count, arena);
}

void read_fields_around(struct object_search *search, struct arena *arena,
                        struct object_fields *ret)
{
    struct members members = { .arena = search->arena, .work_left = MOST_MEMBERS };
    size_t before = 0;

    for (size_t i = search->record_count; !members.plain.count && i-- > 0;)
        list_members(&members, &search->records[i].type, search->records[i].address, 0);

    /* What a lock guards is mostly declared next to it, and more often after it. */
    size_t count = members.plain.count, shown = MIN(count, MOST_FIELDS);
    list_each(member, &members.plain)
        before += member->address < search->address;

    size_t first = MIN(before - MIN(before, MOST_FIELDS / 3), count - shown);
    for (size_t i = first; i < first + shown; i++) {
        struct plain_member *member = &members.plain.items[i];
        const char *value = read_member(search->memory, member, arena);
        if (value)
            list_add(arena, &ret->shown,
                     (struct object_field){ arena_printf(arena, "%.200s", member->name), value });
    }
    ret->left_out = count - ret->shown.count;
}
