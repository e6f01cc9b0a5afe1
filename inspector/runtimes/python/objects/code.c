#include "inspector/runtimes/python/objects/code.h"

#include "base/strings.h"

#include "inspector/runtimes/python/objects/types.h"

static uint64_t tuple_length(struct python *python, uint64_t code, int field)
{
    uint64_t tuple = field ? python_word(python, code + field) : 0;

    return type_of(python, tuple)->flags & TYPE_TUPLE
               ? python_word(python, tuple + python->layout->object_length)
               : 0;
}

static bool read_code(struct python *python, uint64_t object, struct python_code *ret)
{
    enum { LONGEST = 16 << 20, MOST_SLOTS = 1 << 16 };
    const struct python_layout *layout = python->layout;

    *ret = (struct python_code){
        .address = object,
        .name = python_string(python, python_word(python, object + layout->code_name)),
        .qualified_name =
            python_string(python, python_word(python, object + layout->code_qualified_name)),
        .file = python_string(python, python_word(python, object + layout->code_file)),
        .first_line = (int)python_signed(python, object + layout->code_first_line, 4),
        .stack_size = python_signed(python, object + layout->code_stack_size, 4),
        .local_count = tuple_length(python, object, layout->code_local_names) +
                       tuple_length(python, object, layout->code_cell_names) +
                       tuple_length(python, object, layout->code_free_names),
    };
    if (layout->minor >= 11) {
        ret->instructions = object + layout->code_instructions;
        ret->size = 2 * python_word(python, object + layout->object_length);
    } else {
        uint64_t bytes = python_word(python, object + layout->code_instructions);
        ret->instructions = bytes + layout->bytes_data;
        ret->size = python_word(python, bytes + layout->object_length);
    }
    ret->line_table = python_bytes(python, python_word(python, object + layout->code_line_table),
                                   &ret->line_table_size);
    return ret->name && ret->qualified_name && ret->file && ret->line_table &&
           ret->size <= LONGEST && ret->local_count <= MOST_SLOTS && ret->stack_size <= MOST_SLOTS;
}

const struct python_code *python_code(struct python *python, uint64_t object)
{
    struct python_code *code = map_get(&python->codes, object), read;

    if (!code && python_is(python, object, "code") && read_code(python, object, &read)) {
        read.library =
            string_starts_with(read.file, "<frozen ") ||
            string_matches(read.file, "*/lib/python3* */lib64/python3* */site-packages/* "
                                      "*/dist-packages/*");
        code = arena_copy(python->arena, &read, sizeof read);
        map_put(python->arena, &python->codes, object, code);
    }
    return code;
}

struct cursor {
    const uint8_t *at, *end;
};

enum { GROUP_BITS = 6, GROUP_MASK = 63, MORE_GROUPS = 64, STARTS_ENTRY = 128, MOST_GROUPS = 5 };

/* Numbers come in groups of six bits: low ones first in a line table, else high ones first. */
static uint32_t read_number(struct cursor *cursor, bool low_first)
{
    uint32_t value = 0;

    for (int i = 0; i < MOST_GROUPS && cursor->at < cursor->end; i++) {
        uint32_t byte = *cursor->at++, group = byte & GROUP_MASK;
        value = low_first ? value | group << GROUP_BITS * i : value << GROUP_BITS | group;
        if (!(byte & MORE_GROUPS))
            break;
    }
    return value;
}

/* Up to 3.10: pairs of a length and a change of line, which 3.9 applies after the length. */
static int64_t line_from_pairs(struct cursor *cursor, int64_t line, size_t offset, int minor)
{
    for (size_t end = 0; cursor->end - cursor->at >= 2; cursor->at += 2) {
        int change = cursor->at[1] < 128 ? cursor->at[1] : cursor->at[1] - 256;
        bool has_no_line = minor == 10 && change == INT8_MIN;
        end += cursor->at[0];
        if (end > offset)
            return minor == 9 ? line : has_no_line ? 0 : line + change;
        line += has_no_line ? 0 : change;
    }
    return minor == 9 ? line : 0;
}

/* From 3.11; see InternalDocs/code_objects.md in CPython. */
static int64_t line_from_locations(struct cursor *cursor, int64_t line, size_t offset)
{
    enum { SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };

    for (size_t end = 0; cursor->at < cursor->end;) {
        unsigned first = *cursor->at++, form = first >> 3 & 15;
        if (!(first & STARTS_ENTRY))
            continue;
        if (form == NO_COLUMNS || form == LONG_FORM) {
            int64_t change = read_number(cursor, true);
            line += change & 1 ? -(change >> 1) : change >> 1;
        } else if (form > SAME_LINE && form < NO_COLUMNS) {
            line += form - SAME_LINE;
        }
        end += 2 * (size_t)((first & 7) + 1);
        if (end > offset)
            return form == NO_LOCATION ? 0 : line;
    }
    return 0;
}

int python_code_line(struct python *python, const struct python_code *code, size_t offset)
{
    /* The table is already here, so it costs far less than reading it did. */
    enum { BYTES_PER_WORD = 256 };
    struct cursor cursor = { code->line_table, code->line_table + code->line_table_size };
    int minor = python->layout->minor;

    if (!python_spend(python, code->line_table_size / BYTES_PER_WORD))
        return 0;
    int64_t line = minor >= 11 ? line_from_locations(&cursor, code->first_line, offset)
                               : line_from_pairs(&cursor, code->first_line, offset, minor);
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
}

const uint8_t *python_code_bytes(struct python *python, const struct python_code *code)
{
    return python_copy(python, code->instructions, code->size, 1);
}

struct python_handlers python_code_handlers(struct python *python, const struct python_code *code)
{
    struct python_handlers handlers = { 0 };
    int field = python->layout->code_handlers;
    size_t size;
    const uint8_t *table =
        python_bytes(python, field ? python_word(python, code->address + field) : 0, &size);

    if (!table || !python_spend(python, size))
        return handlers;
    for (struct cursor cursor = { table, table + size }; cursor.at < cursor.end;) {
        struct python_handler handler;
        handler.start = 2 * (size_t)read_number(&cursor, false);
        handler.end = handler.start + 2 * (size_t)read_number(&cursor, false);
        handler.target = 2 * (size_t)read_number(&cursor, false);
        handler.depth = read_number(&cursor, false) >> 1;
        if (handler.end <= code->size && handler.target < code->size)
            list_add(python->arena, &handlers, handler);
    }
    return handlers;
}

static void add_names(struct python *python, const struct python_code *code, int field,
                      struct string_list *ret)
{
    struct python_objects names =
        python_elements(python, field ? python_word(python, code->address + field) : 0);

    list_each(name, &names)
        list_add(python->arena, ret, python_string(python, *name) ?: "");
}

struct string_list python_code_names(struct python *python, const struct python_code *code)
{
    struct string_list names = { 0 };

    add_names(python, code, python->layout->code_names, &names);
    return names;
}

struct string_list python_code_local_names(struct python *python, const struct python_code *code)
{
    struct string_list names = { 0 };

    add_names(python, code, python->layout->code_local_names, &names);
    add_names(python, code, python->layout->code_cell_names, &names);
    add_names(python, code, python->layout->code_free_names, &names);
    return names;
}

struct python_objects python_code_constants(struct python *python, const struct python_code *code)
{
    return python_elements(python,
                           python_word(python, code->address + python->layout->code_constants));
}
