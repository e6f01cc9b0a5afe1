#include "unwind/dwarf/debug_info.h"

#include <dwarf.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "unwind/dwarf/debug_sections.h"
#include "unwind/dwarf/die.h"
#include "unwind/elf/debug_file.h"

struct die_list LIST_OF(Dwarf_Die);

struct debug_info {
    struct arena arena;
    struct debug_sections sections, shared_sections;
    struct elf_file *file, *shared_file;
    Dwarf *dwarf, *shared;
    bool units_indexed;
    struct ranges units;
    struct map unit_contents, scopes;
    struct LIST_OF(struct unit_contents *) used_units;
    struct map variables;
    size_t entries_searched; /* for variables */
};

struct unit_contents {
    Dwarf_Die root;
    enum { INDEXED_NONE, INDEXED_TOP, INDEXED_ALL } indexed;
    struct ranges functions;
    bool variables_indexed;
};

/* The section is hidden from libdw, which would open whatever it names, in our root. */
static struct elf_file *open_shared_file(struct module *module, const struct elf_file *file)
{
    static const char section[] = ".gnu_debugaltlink";
    const Elf_Data *link = elf_file_section_data(file, section);

    if (!link)
        return NULL;
    elf64_getshdr(elf_file_section(file, section))->sh_type = SHT_NOBITS;

    const char *name = link->d_buf;
    size_t name_size = strnlen(name, link->d_size) + 1;
    if (name_size >= link->d_size)
        return NULL;
    struct build_id id =
        build_id_from_bytes((const uint8_t *)name + name_size, link->d_size - name_size);
    return module_open_shared_debug_file(module, name, &id);
}

static void destroy(void *object)
{
    struct debug_info *info = object;

    dwarf_end(info->dwarf);
    dwarf_end(info->shared);
    debug_sections_deinit(&info->sections);
    debug_sections_deinit(&info->shared_sections);
    elf_file_close(info->shared_file);
    arena_deinit(&info->arena);
    free(info);
}

static struct debug_info *load(struct module *module, struct elf_file *file)
{
    struct debug_info *info = alloc_zeroed(1, sizeof *info);

    info->file = file;
    info->shared_file = open_shared_file(module, file);
    info->dwarf = debug_sections_open(&info->sections, file);
    if (!info->dwarf) {
        destroy(info);
        return NULL;
    }
    arena_defer(&module->image->arena, destroy, info);
    if (info->shared_file)
        info->shared = debug_sections_open(&info->shared_sections, info->shared_file);
    if (info->shared)
        dwarf_setalt(info->dwarf, info->shared);
    return info;
}

struct debug_info *module_debug_info(struct module *module)
{
    struct elf_file *file = module_debug_file(module);

    if (module->image && !module->image->debug_info_loaded) {
        if (!file && elf_file_section(module->image->file, ".debug_frame"))
            file = module->image->file;
        module->image->debug_info = file ? load(module, file) : NULL;
        module->image->debug_info_loaded = true;
    }
    return module->image ? module->image->debug_info : NULL;
}

Dwarf *debug_info_dwarf(const struct debug_info *info)
{
    return info->dwarf;
}

void debug_info_need_locations(struct debug_info *info)
{
    debug_sections_inflate_rest(&info->sections);
}

/*
 * libdw links a unit to its .dwo file only by opening the recorded name itself: in our root, and
 * even if it is a FIFO. So we open the file, and lend libdw our descriptor's name in that place.
 */
static void find_split_unit(struct module *module, Dwarf_Die *unit, Dwarf_Die *ret)
{
    const struct debug_info *info = module->image->debug_info;
    char *name =
        (char *)(die_own_string(unit, DW_AT_dwo_name) ?: die_own_string(unit, DW_AT_GNU_dwo_name));
    char lent[24], saved[sizeof lent];
    Dwarf_Die split = { 0 };

    if (!name || !debug_sections_hold(&info->sections, info->file, name, sizeof lent))
        return;

    CLEANUP(close_descriptor)
    int descriptor = module_open_split_file(module, die_own_string(unit, DW_AT_comp_dir), name);
    size_t size = snprintf(lent, sizeof lent, "/dev/fd/%d", descriptor) + 1;
    memcpy(saved, name, size);
    memcpy(name, lent, size);
    if (dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 && split.addr)
        *ret = split;
    memcpy(name, saved, size);
}

static struct unit_contents *unit_contents(struct module *module, Dwarf_Die *unit)
{
    struct debug_info *info = module->image->debug_info;
    struct unit_contents *contents = map_get(&info->unit_contents, (uintptr_t)unit->addr);

    if (!contents) {
        contents = arena_new(&info->arena, struct unit_contents);
        contents->root = *unit;
        find_split_unit(module, unit, &contents->root);
        map_put(&info->arena, &info->unit_contents, (uintptr_t)unit->addr, contents);
        list_add(&info->arena, &info->used_units, contents);
    }
    return contents;
}

Dwarf_Die debug_info_unit_root(struct module *module, Dwarf_Die *unit)
{
    return unit_contents(module, unit)->root;
}

static void index_die(struct arena *arena, struct ranges *ranges, Dwarf_Die *die)
{
    const Dwarf_Die *copy = NULL;
    Dwarf_Addr base, start, end;

    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
        /* The linker leaves what it has discarded at address 0, where it may overlap real code. */
        if (start <= 1)
            continue;
        copy = copy ?: arena_copy(arena, die, sizeof *die);
        ranges_add(arena, ranges, start, end, copy);
    }
}

static bool find_unit(struct debug_info *info, uint64_t address, Dwarf_Die *ret)
{
    Dwarf_Aranges *aranges;
    Dwarf_Addr start;
    Dwarf_Off offset;

    if (dwarf_getaranges(info->dwarf, &aranges, NULL) == 0 &&
        dwarf_getarangeinfo(dwarf_getarange_addr(aranges, address), &start, NULL, &offset) == 0 &&
        start > 1 && dwarf_offdie(info->dwarf, offset, ret))
        return true;
    /* clang writes no .debug_aranges. */
    if (!info->units_indexed) {
        info->units_indexed = true;
        for (Dwarf_CU *unit = NULL;
             !dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, ret, NULL);)
            if (ret->addr)
                index_die(&info->arena, &info->units, ret);
        ranges_sort(&info->units);
    }

    const struct range *range = ranges_find(&info->units, address);
    if (range)
        *ret = *(const Dwarf_Die *)range->item;
    return range;
}

struct function_indexer {
    struct arena *arena;
    struct unit_contents *contents;
};

static enum die_visit index_function(Dwarf_Die *die, void *context)
{
    const struct function_indexer *indexer = context;
    int tag = dwarf_tag(die);

    if (tag == DW_TAG_subprogram)
        index_die(indexer->arena, &indexer->contents->functions, die);
    return indexer->contents->indexed == INDEXED_ALL || tag == DW_TAG_namespace ? DIE_ENTER
                                                                                : DIE_SKIP;
}

/*
 * Indexes the unit's top level and namespaces first, since most of a C++ unit is types. Only if
 * that fails does it look inside types and functions, where lambdas and local classes are.
 */
static const Dwarf_Die *find_function(struct module *module, Dwarf_Die *unit, uint64_t address)
{
    struct unit_contents *contents = unit_contents(module, unit);
    struct function_indexer indexer = { &module->image->debug_info->arena, contents };
    const struct range *range;

    while (!(range = ranges_find(&contents->functions, address)) &&
           contents->indexed != INDEXED_ALL) {
        contents->indexed++;
        contents->functions.count = 0;
        die_walk(&contents->root, index_function, &indexer);
        ranges_sort(&contents->functions);
    }
    return range ? range->item : NULL;
}

struct scope_search {
    uint64_t address;
    Dwarf_Die found;
};

static enum die_visit find_inner_scope(Dwarf_Die *die, void *context)
{
    struct scope_search *search = context;
    int tag = dwarf_tag(die);

    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_lexical_block)
        return DIE_SKIP;
    if (dwarf_haspc(die, search->address) == 1) {
        search->found = *die;
        return DIE_STOP;
    }
    return dwarf_hasattr(die, DW_AT_low_pc) || dwarf_hasattr(die, DW_AT_ranges) ? DIE_SKIP
                                                                                : DIE_ENTER;
}

static const struct die_list *find_scopes(struct module *module, Dwarf_Die *unit, uint64_t address)
{
    struct debug_info *info = module->image->debug_info;
    struct die_list *scopes = map_get(&info->scopes, address);

    if (scopes)
        return scopes;
    scopes = arena_new(&info->arena, struct die_list);
    map_put(&info->arena, &info->scopes, address, scopes);

    const Dwarf_Die *function = find_function(module, unit, address);
    if (!function)
        return scopes;
    struct scope_search search = { .address = address, .found = *function };
    do
        list_add(&info->arena, scopes, search.found);
    while (scopes->count < MAX_SCOPES &&
           die_walk(&scopes->items[scopes->count - 1], find_inner_scope, &search));
    return scopes;
}

bool module_scopes_at(struct module *module, uint64_t address, struct scopes *ret)
{
    struct debug_info *info = module_debug_info(module);

    ret->count = 0;
    if (!info || !find_unit(info, address, &ret->unit))
        return false;

    const struct die_list *scopes = find_scopes(module, &ret->unit, address);
    list_each(scope, scopes)
        ret->items[ret->count++] = *scope;
    return true;
}

static bool fixed_address(Dwarf_Die *variable, Dwarf_Addr *ret)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *operations;
    Dwarf_Block block;
    size_t count;

    if (!dwarf_attr(variable, DW_AT_location, &location))
        return false;
    /* Go still uses this form, which libdw takes for a location only before DWARF 4. */
    if (location.form == DW_FORM_block1) {
        if (dwarf_formblock(&location, &block) != 0 || block.length != 1 + sizeof *ret)
            return false;
        memcpy(ret, block.data + 1, sizeof *ret);
        return block.data[0] == DW_OP_addr;
    }
    if (location.form != DW_FORM_exprloc ||
        dwarf_getlocation(&location, &operations, &count) != 0 || count != 1)
        return false;
    *ret = operations->number;
    if (operations->atom != DW_OP_addrx && operations->atom != DW_OP_GNU_addr_index)
        return operations->atom == DW_OP_addr;
    return dwarf_getlocation_attr(&location, operations, &indexed) == 0 &&
           dwarf_formaddr(&indexed, ret) == 0;
}

static enum die_visit index_variable(Dwarf_Die *die, void *context)
{
    struct debug_info *info = context;
    int tag = dwarf_tag(die);
    Dwarf_Addr address;

    info->entries_searched++;
    if (tag == DW_TAG_variable && fixed_address(die, &address))
        map_put(&info->arena, &info->variables, address,
                arena_copy(&info->arena, die, sizeof *die));
    return tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block
               ? DIE_ENTER
               : DIE_SKIP;
}

static const Dwarf_Die *search_unit(struct debug_info *info, struct unit_contents *contents,
                                    uint64_t address)
{
    if (!contents->variables_indexed)
        die_walk(&contents->root, index_variable, info);
    contents->variables_indexed = true;
    return map_get(&info->variables, address);
}

/* DWARF has no index of variables. A lock is most often defined in a file that is on a stack. */
bool module_variable_at(struct module *module, uint64_t address, Dwarf_Die *ret)
{
    enum { MAX_ENTRIES = 3000000 };
    struct debug_info *info = module_debug_info(module);
    Dwarf_Die unit;

    if (!info)
        return false;

    const Dwarf_Die *found = map_get(&info->variables, address);
    for (size_t i = 0; !found && i < info->used_units.count; i++)
        found = search_unit(info, info->used_units.items[i], address);
    for (Dwarf_CU *next = NULL;
         !found && info->entries_searched < MAX_ENTRIES &&
         !dwarf_get_units(info->dwarf, next, &next, NULL, NULL, &unit, NULL);)
        if (unit.addr)
            found = search_unit(info, unit_contents(module, &unit), address);
    if (found)
        *ret = *found;
    return found;
}
