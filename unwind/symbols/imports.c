/* Calls between modules: GOT slots, and what the loader binds them to. */
#include <stdalign.h>

#include "unwind/symbols/demangle.h"
#include "unwind/symbols/symbol_table.h"
#include "unwind/symbols/symbols.h"

enum { MAX_LINKED_MODULES = 1 << 16 };

struct import {
    const Elf64_Sym *symbol;
    const char *name; /* demangled on first use */
};

/* A `type` of 0 takes every relocation. */
static void index_relocations(struct image *image, int64_t table_tag, int64_t size_tag,
                              unsigned type)
{
    const struct symbol_table *exports = image_exports(image);
    size_t room, size = elf_file_dynamic(image->file, size_tag, NULL);
    const void *bytes =
        elf_file_at(image->file, elf_file_dynamic(image->file, table_tag, NULL), &room);
    const Elf64_Rela *relocations = bytes;

    if (!bytes || size > room || (uintptr_t)bytes % alignof(Elf64_Rela))
        return;
    /* Those that have no symbol come first, and can be most of a large file's. */
    size_t first = type ? elf_file_dynamic(image->file, DT_RELACOUNT, NULL) : 0;
    for (size_t i = first; i < size / sizeof *relocations; i++) {
        size_t index = ELF64_R_SYM(relocations[i].r_info);
        if (!index || index >= exports->count ||
            (type && ELF64_R_TYPE(relocations[i].r_info) != type))
            continue;
        unsigned kind = ELF64_ST_TYPE(exports->symbols[index].st_info);
        if (kind != STT_FUNC && kind != STT_GNU_IFUNC && kind != STT_NOTYPE)
            continue;
        struct import *import = arena_new(&image->arena, struct import);
        import->symbol = &exports->symbols[index];
        map_put(&image->arena, &image->imports, relocations[i].r_offset, import);
    }
}

static struct import *find_import(struct module *module, uint64_t slot)
{
    struct image *image = module->image;

    if (!image->imports_loaded) {
        image->imports_loaded = true;
        index_relocations(image, DT_JMPREL, DT_PLTRELSZ, 0);
        index_relocations(image, DT_RELA, DT_RELASZ, module->space->source.arch->got_relocation);
    }
    return map_get(&image->imports, slot - module->bias);
}

/* The first `struct link_map`, through the program's DT_DEBUG and `struct r_debug`; or 0. */
static uint64_t first_link(struct space *space)
{
    enum { R_MAP = 8 };

    list_each(module, &space->layout.modules) {
        uint64_t entry = 0, debug, link;
        if (module_image(*module))
            elf_file_dynamic((*module)->image->file, DT_DEBUG, &entry);
        if (entry && memory_read_u64(space->source.memory, entry + (*module)->bias, &debug) &&
            debug && memory_read_u64(space->source.memory, debug + R_MAP, &link))
            return link;
    }
    return 0;
}

/* The order matters: a sanitizer's runtime comes before libc, to take over its functions. */
static const struct module_list *search_order(struct space *space)
{
    struct space_layout *layout = &space->layout;
    struct {
        uint64_t bias, name, dynamic, next;
    } link = { 0 };

    if (!layout->search_order_known)
        link.next = first_link(space);
    layout->search_order_known = true;
    for (int i = 0; link.next && i < MAX_LINKED_MODULES; i++) {
        if (!memory_read(space->source.memory, link.next, &link, sizeof link))
            break;
        struct module *module = space_module_at(space, link.dynamic);
        if (module && module_path(module)[0] == '/')
            list_add(&layout->arena, &layout->search_order, module);
    }
    return layout->search_order.count ? &layout->search_order : &layout->modules;
}

static uint64_t resolve(struct space *space, const char *name)
{
    const struct module_list *modules = search_order(space);

    list_each(module, modules) {
        const Elf64_Sym *symbol =
            module_image(*module) ? image_find_export((*module)->image, name) : NULL;
        /* Only running an indirect function's resolver would tell its address. */
        if (symbol)
            return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC
                       ? 0
                       : symbol->st_value + (*module)->bias;
    }
    return 0;
}

/* Until its first call, a lazy slot leads back into its own module's PLT. */
static bool is_bound(const struct module *module, const Elf64_Sym *symbol, uint64_t target)
{
    if (target < module->start || target >= module->end)
        return true;
    return symbol_is_defined(symbol) && target == symbol->st_value + module->bias;
}

bool space_import_at(struct space *space, uint64_t slot, struct symbol *ret)
{
    struct module *module = space_module_at(space, slot);
    struct import *import = module ? find_import(module, slot) : NULL;

    if (!import)
        return false;

    const char *name = symbol_table_name(&module->image->exports, import->symbol);
    if (!import->name)
        import->name = demangle(&module->image->arena, name);
    *ret = (struct symbol){ .name = import->name };
    if (!memory_read_u64(space->source.memory, slot, &ret->address) ||
        !is_bound(module, import->symbol, ret->address))
        ret->address = resolve(space, name);
    return true;
}
