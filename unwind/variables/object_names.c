#include <dwarf.h>
#include <inttypes.h>

#include "base/strings.h"
#include "unwind/dwarf/die.h"
#include "unwind/elf/libc_names.h"
#include "unwind/symbols/symbols.h"
#include "unwind/variables/frame_scope.h"
#include "unwind/variables/object_fields.h"
#include "unwind/variables/variables.h"

/* Limits of the search for a name: frames, pointers followed from a variable, and total steps. */
enum { MAX_FRAMES = 32, MAX_HOPS = 2, WORK = 20000 };

static const char *search_global(struct object_search *search, struct space *space,
                                 const struct symbol *symbol)
{
    struct module *module = space_module_at(space, search->address);
    Dwarf_Die variable, type;

    /* What the compiler made has no DWARF to search for. */
    if (string_starts_with(symbol->name, "guard variable for ") ||
        !module_variable_at(module, symbol->address - module->bias, &variable) ||
        !die_bare_type(&variable, &type))
        return NULL;
    return object_path(search, symbol->name, &type, (struct place){ PLACE_MEMORY, symbol->address },
                       0);
}

const char *name_global_object(struct space *space, uint64_t address, struct arena *arena)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct object_search search = { space->source.memory, &scratch, address, .work_left = WORK };
    struct symbol symbol;

    if (!space_symbol_at(space, address, &symbol))
        return NULL;

    const char *path = search_global(&search, space, &symbol);
    if (path || address == symbol.address)
        return arena_strdup(arena, path ?: symbol.name);
    return arena_printf(arena, "%s+%" PRIu64, symbol.name, address - symbol.address);
}

struct variable_search {
    struct object_search object;
    const struct frame_scope *scope;
    int hops;
    const char *path;
};

static enum die_visit try_variable(Dwarf_Die *die, void *context)
{
    struct variable_search *search = context;
    int tag = dwarf_tag(die);
    Dwarf_Die type;

    if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) ||
        !dwarf_hasattr_integrate(die, DW_AT_location))
        return DIE_SKIP;

    const char *name = dwarf_diename(die);
    if (name && !string_starts_with(name, "__") && die_bare_type(die, &type))
        search->path = object_path(&search->object, name, &type,
                                   frame_scope_locate(search->scope, die), search->hops);
    return search->path ? DIE_STOP : DIE_SKIP;
}

/* The `this` of std::unique_lock or std::thread would mean nothing to the program's author. */
static bool is_library_scope(struct arena *arena, const struct scopes *scopes, size_t index)
{
    Dwarf_Die function = scopes->items[index];

    while (dwarf_tag(&function) == DW_TAG_lexical_block)
        function = scopes->items[--index];
    return die_is_from_library(arena, &function);
}

static bool search_frame(struct variable_search *search, struct space *space,
                         const struct frames *frames, size_t index)
{
    struct module *module = space_module_at(space, frame_code_address(&frames->items[index]));
    struct frame_scope scope;
    bool found = false, has_own_code = false;

    if (!module || libc_part_named(module_soname(module)) != LIBC_PART_NONE ||
        string_matches(module_soname(module),
                       "libstdc++.so* libc++.so* libc++abi.so* lib*san.so*") ||
        !frame_scope_init(&scope, space, search->object.memory, frames, index))
        return false;
    search->scope = &scope;
    for (size_t i = scope.scopes.count; !found && i-- > 0;) {
        if (is_library_scope(search->object.arena, &scope.scopes, i))
            continue;
        has_own_code = true;
        found = die_walk(&scope.scopes.items[i], try_variable, search);
    }
    if (!found && has_own_code && search->hops > 0) {
        Dwarf_Die file = debug_info_unit_root(module, &scope.scopes.unit);
        found = die_walk(&file, try_variable, search);
    }
    search->scope = NULL;
    return found;
}

static const char *search_frames(struct variable_search *search, struct space *space,
                                 const struct frames *frames)
{
    for (search->hops = 0; search->hops <= MAX_HOPS; search->hops++)
        for (size_t i = 0; i < frames->count && i < MAX_FRAMES; i++)
            if (search_frame(search, space, frames, i))
                return search->path;
    return NULL;
}

const char *name_object_from_frames(struct space *space, const struct memory *memory,
                                    const struct frames *frames, uint64_t address,
                                    struct arena *arena)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct variable_search search = { .object = { memory, &scratch, address, .work_left = WORK } };

    return arena_strdup(arena, search_frames(&search, space, frames));
}

struct object_fields read_object_fields(struct space *space, const struct memory *memory,
                                        const struct frames *frames, uint64_t address,
                                        struct arena *arena)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct variable_search search = { .object = { memory, &scratch, address, .work_left = WORK } };
    struct symbol symbol;
    const char *path = space_symbol_at(space, address, &symbol)
                           ? search_global(&search.object, space, &symbol)
                           : search_frames(&search, space, frames);
    struct object_fields fields = { .object = arena_strdup(arena, path) };

    if (path)
        read_fields_around(&search.object, arena, &fields);
    return fields;
}
