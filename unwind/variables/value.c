#include "unwind/variables/value.h"

#include <dwarf.h>
#include <inttypes.h>
#include <stdio.h>

#include "unwind/dwarf/die.h"
#include "unwind/elf/module.h"
#include "unwind/symbols/symbols.h"

enum { MAX_STRING = 200, MAX_ESCAPE = 4 };

static const char not_scalar[] = "...";

static int64_t with_sign(uint64_t bits, unsigned size)
{
    unsigned spare = 64 - 8 * size;

    return (int64_t)(bits << spare) >> spare;
}

static uint64_t without_sign(uint64_t bits, unsigned size)
{
    return bits & UINT64_MAX >> (64 - 8 * size);
}

/* Writes a byte as C source would have it between those quotes, and gives the end. */
static char *escape(char *to, unsigned char byte, unsigned char quote)
{
    static const char controls[] = "\a\b\t\n\v\f\r", letters[] = "abtnvfr";
    const char *control = byte ? strchr(controls, byte) : NULL;

    if (control || byte == (unsigned char)quote || byte == '\\')
        return to + sprintf(to, "\\%c", control ? letters[control - controls] : byte);
    if (byte < ' ' || byte == 0x7f || (byte > 0x7f && quote == '\''))
        return to + sprintf(to, "\\%03o", byte);
    return to + sprintf(to, "%c", byte);
}

static const char *format_string(const struct memory *memory, uint64_t address, struct arena *arena)
{
    char text[MAX_STRING + 2], escaped[MAX_STRING * MAX_ESCAPE + 1] = "", *end = escaped;

    if (!memory_read_string(memory, address, text, sizeof text) && !text[0])
        return " <unreadable>";
    for (size_t i = 0; i < MAX_STRING && text[i]; i++)
        end = escape(end, text[i], '"');
    return arena_printf(arena, " \"%s\"%s", escaped, text[MAX_STRING] ? "..." : "");
}

static bool is_character(Dwarf_Die *type)
{
    Dwarf_Word encoding;

    return dwarf_tag(type) == DW_TAG_base_type && die_number(type, DW_AT_encoding, &encoding) &&
           (encoding == DW_ATE_signed_char || encoding == DW_ATE_unsigned_char);
}

static const char *format_pointer(struct space *space, const struct memory *memory, Dwarf_Die *type,
                                  uint64_t address, struct arena *arena)
{
    const char *name = "", *text = "";
    struct symbol symbol;
    Dwarf_Die target;

    if (space_symbol_at(space, address, &symbol))
        name = address == symbol.address ? arena_printf(arena, " <%s>", symbol.name)
                                         : arena_printf(arena, " <%s+%" PRIu64 ">", symbol.name,
                                                        address - symbol.address);
    if (address && die_bare_type(type, &target) && is_character(&target))
        text = format_string(memory, address, arena);
    return arena_printf(arena, "0x%" PRIx64 "%s%s", address, name, text);
}

static const char *format_float(uint64_t bits, unsigned size, struct arena *arena)
{
    double wide;
    float narrow;

    memcpy(&wide, &bits, sizeof wide);
    memcpy(&narrow, &bits, sizeof narrow);
    if (size == sizeof narrow)
        return arena_printf(arena, "%.9g", narrow);
    return size == sizeof wide ? arena_printf(arena, "%.17g", wide) : not_scalar;
}

static const char *format_number(Dwarf_Die *type, uint64_t bits, unsigned size, struct arena *arena)
{
    Dwarf_Word encoding = DW_ATE_signed;
    char character[MAX_ESCAPE + 1];

    die_number(type, DW_AT_encoding, &encoding);
    if (encoding == DW_ATE_boolean && bits <= 1)
        return bits ? "true" : "false";
    if (encoding == DW_ATE_float)
        return format_float(bits, size, arena);

    const char *number = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char
                             ? arena_printf(arena, "%" PRId64, with_sign(bits, size))
                             : arena_printf(arena, "%" PRIu64, bits);
    if (!is_character(type))
        return number;
    escape(character, bits, '\'');
    return arena_printf(arena, "%s '%s'", number, character);
}

static const char *format_enumerator(Dwarf_Die *type, uint64_t bits, unsigned size,
                                     struct arena *arena)
{
    Dwarf_Die enumerator;
    Dwarf_Word value;

    die_each_child(&enumerator, type)
        if (die_number(&enumerator, DW_AT_const_value, &value) &&
            without_sign(value, size) == bits && dwarf_diename(&enumerator))
            return arena_strdup(arena, die_qualified_name(arena, &enumerator));
    return format_number(type, bits, size, arena);
}

/* 0 if it is no scalar that fits a register. */
static unsigned scalar_size(Dwarf_Die *type)
{
    int tag = dwarf_tag(type), size = dwarf_bytesize(type);

    if (die_is_pointer(type))
        return sizeof(uint64_t);
    return (tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) && size > 0 && size <= 8
               ? size
               : 0;
}

/* A reference counts as a pointer here. */
static const char *format_scalar(struct space *space, const struct memory *memory, Dwarf_Die *type,
                                 struct place place, struct arena *arena)
{
    unsigned size = scalar_size(type);
    uint64_t bits = place.number;

    if (!size)
        return not_scalar;
    if (place.kind == PLACE_NONE)
        return "<optimized out>";
    if (place.kind == PLACE_UNKNOWN_REGISTER)
        return "<unavailable>";
    if (place.kind == PLACE_UNREADABLE ||
        (place.kind == PLACE_MEMORY && !memory_read_sized(memory, place.number, size, &bits)))
        return "<unreadable>";
    bits = without_sign(bits, size);
    if (die_is_pointer(type))
        return format_pointer(space, memory, type, bits, arena);
    if (dwarf_tag(type) == DW_TAG_enumeration_type)
        return format_enumerator(type, bits, size, arena);
    return format_number(type, bits, size, arena);
}

const char *format_plain_value(Dwarf_Die *type, uint64_t bits, unsigned bit_count,
                               struct arena *arena)
{
    unsigned size = scalar_size(type), spare = 64 - bit_count;
    Dwarf_Word encoding = DW_ATE_unsigned;
    Dwarf_Die underlying;

    if (!size)
        return not_scalar;
    die_number(die_bare_type(type, &underlying) ? &underlying : type, DW_AT_encoding, &encoding);

    bool is_signed = encoding == DW_ATE_signed || encoding == DW_ATE_signed_char;
    bits = is_signed ? (uint64_t)((int64_t)(bits << spare) >> spare) : bits << spare >> spare;
    if (is_character(type))
        return arena_printf(arena, "%" PRId64, (int64_t)bits);
    return (dwarf_tag(type) == DW_TAG_enumeration_type ? format_enumerator : format_number)(
        type, without_sign(bits, size), size, arena);
}

const char *format_value(struct space *space, const struct memory *memory, Dwarf_Die *type,
                         struct place place, struct arena *arena)
{
    uint64_t address = place.number;
    Dwarf_Die target;

    if (!die_is_pointer(type) || dwarf_tag(type) == DW_TAG_pointer_type ||
        !die_bare_type(type, &target))
        return format_scalar(space, memory, type, place, arena);
    if (!scalar_size(&target))
        return not_scalar;
    if (place.kind != PLACE_VALUE &&
        (place.kind != PLACE_MEMORY || !memory_read_u64(memory, address, &address)))
        return format_scalar(space, memory, type, place, arena);
    return arena_printf(
        arena, "@0x%" PRIx64 ": %s", address,
        format_scalar(space, memory, &target, (struct place){ PLACE_MEMORY, address }, arena));
}
