#include "unwind/symbols/symbols.h"

#include "base/strings.h"
#include "unwind/elf/function_table.h"
#include "unwind/go/go_code.h"
#include "unwind/symbols/demangle.h"
#include "unwind/symbols/symbol_table.h"

static const char *raw_name(const struct image *image, const Elf64_Sym *symbol)
{
    bool exported = (uintptr_t)symbol - (uintptr_t)image->exports.symbols <
                    image->exports.count * sizeof *symbol;

    return symbol_table_name(exported ? &image->exports : &image->symbols, symbol);
}

static bool describe(struct module *module, const Elf64_Sym *symbol, struct symbol *ret)
{
    struct image *image = module->image;

    if (!symbol)
        return false;

    const char *name = map_get(&image->symbol_names, (uintptr_t)symbol);
    if (!name) {
        name = demangle(&image->arena, raw_name(image, symbol));
        map_put(&image->arena, &image->symbol_names, (uintptr_t)symbol, name);
    }
    *ret = (struct symbol){ name, symbol->st_value + module->bias, symbol->st_size };
    return true;
}

static void index_table(struct image *image, const struct symbol_table *table)
{
    for (size_t i = 0; i < table->count; i++) {
        const Elf64_Sym *symbol = &table->symbols[i];
        if (symbol_is_defined(symbol) &&
            (symbol->st_size || ELF64_ST_TYPE(symbol->st_info) == STT_FUNC))
            ranges_add(&image->arena, &image->symbol_ranges, symbol->st_value,
                       symbol->st_value + (symbol->st_size ?: 1), symbol);
    }
}

static const struct ranges *symbol_ranges(struct module *module)
{
    struct image *image = module->image;
    struct ranges *ranges = &image->symbol_ranges;

    if (image->symbols_indexed)
        return ranges;
    image->symbols_indexed = true;
    ranges->capacity = module_symbols(module)->count + image_exports(image)->count;
    ranges->items = arena_array(&image->arena, ranges->capacity, struct range);
    index_table(image, &image->symbols);
    index_table(image, &image->exports);
    ranges_sort(ranges);
    return ranges;
}

/* Of aliases, the lowest is the one that a programmer would have written. */
static uint64_t obscurity(const struct image *image, const Elf64_Sym *symbol)
{
    const char *name = raw_name(image, symbol);
    uint64_t local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;

    return (uint64_t)!symbol->st_size << 49 | local << 48 | (strspn(name, "_") & 0xff) << 32 |
           (uint32_t)strcspn(name, "@");
}

static const Elf64_Sym *best_alias(const struct image *image, const struct range *first,
                                   uint64_t address)
{
    const Elf64_Sym *best = first->item;

    for (const struct range *range = first;
         (range = ranges_find_next(&image->symbol_ranges, range, address)) &&
         range->start == first->start;)
        if (obscurity(image, range->item) < obscurity(image, best))
            best = range->item;
    return best;
}

/*
 * Assembly code often gives a function no size. It runs up to the next symbol, provided that the
 * table is a full one and that nothing shows another function to start between.
 */
static const Elf64_Sym *unsized_function_before(struct image *image, uint64_t address)
{
    size_t rank = ranges_rank(&image->symbol_ranges, address);
    uint64_t start, end;

    if (!rank || !image->symbols.count)
        return NULL;

    const struct range *before = &image->symbol_ranges.items[rank - 1];
    const Elf64_Sym *symbol = best_alias(image, before, before->start);
    const Elf64_Shdr *section = elf64_getshdr(elf_getscn(image->symbols.elf, symbol->st_shndx));
    if (symbol->st_size || !section || address - section->sh_addr >= section->sh_size ||
        (image_function_bounds(image, address, &start, &end) && start > symbol->st_value))
        return NULL;
    return symbol;
}

bool space_symbol_at(struct space *space, uint64_t address, struct symbol *ret)
{
    struct module *module = space_module_at(space, address);
    struct go_function function;

    if (!module)
        return false;
    if (go_function_at(space, address, &function)) {
        *ret = (struct symbol){ function.name, function.entry, function.end - function.entry };
        return true;
    }
    address -= module->bias;

    const struct range *range = ranges_find(symbol_ranges(module), address);
    return describe(module,
                    range ? best_alias(module->image, range, address)
                          : unsized_function_before(module->image, address),
                    ret);
}

bool module_find_export(struct module *module, const char *name, struct symbol *ret)
{
    return module_image(module) && describe(module, image_find_export(module->image, name), ret);
}

static const Elf64_Sym *search_by_name(const struct symbol_table *table, const char *name)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < table->count; i++) {
        const char *candidate = symbol_table_name(table, &table->symbols[i]);
        if (candidate[0] == name[0] && strncmp(candidate, name, length) == 0 &&
            (!candidate[length] || candidate[length] == '@') &&
            symbol_is_defined(&table->symbols[i]))
            return &table->symbols[i];
    }
    return NULL;
}

bool module_find_symbol(struct module *module, const char *name, struct symbol *ret)
{
    static const Elf64_Sym absent;
    struct image *image = module_image(module);

    if (!image)
        return false;

    uint64_t key = hash_string(0, name);
    const Elf64_Sym *symbol = map_get(&image->symbols_by_name, key);
    if (!symbol) {
        symbol = image_find_export(image, name) ?: search_by_name(module_symbols(module), name);
        map_put(&image->arena, &image->symbols_by_name, key, symbol ?: &absent);
    }
    return symbol != &absent && describe(module, symbol, ret);
}

bool space_function_bounds(struct space *space, uint64_t pc, uint64_t *start_ret, uint64_t *end_ret)
{
    struct module *module = space_module_at(space, pc);
    struct go_function function;

    if (!module)
        return false;
    if (go_function_at(space, pc, &function)) {
        *start_ret = function.entry;
        *end_ret = function.end;
        return true;
    }
    if (!image_function_bounds(module->image, pc - module->bias, start_ret, end_ret)) {
        const struct range *range = ranges_find(symbol_ranges(module), pc - module->bias);
        if (!range || !((const Elf64_Sym *)range->item)->st_size)
            return false;
        *start_ret = range->start;
        *end_ret = range->end;
    }
    *start_ret += module->bias;
    *end_ret += module->bias;
    return true;
}

const char *module_soname(struct module *module)
{
    struct image *image = module_image(module);

    if (image && !image->soname_sought) {
        const struct symbol_table *table = image_exports(image);
        uint64_t offset = elf_file_dynamic(image->file, DT_SONAME, NULL);
        image->soname = offset && offset < table->names_size ? table->names + offset : NULL;
        image->soname_sought = true;
    }
    return image ? image->soname : NULL;
}

bool module_has_string(struct module *module, const char *text)
{
    struct image *image = module_image(module);
    const Elf_Data *data = image ? elf_file_section_data(image->file, ".rodata") : NULL;

    return data && memmem(data->d_buf, data->d_size, text, strlen(text) + 1);
}

bool module_may_use(struct module *module, const char *patterns)
{
    if (!module_image(module))
        return true;

    const struct symbol_table *table = image_exports(module->image);
    for (size_t i = 0; i < table->count; i++)
        if (string_matches(symbol_table_name(table, &table->symbols[i]), patterns))
            return true;
    return false;
}
