#include "unwind/symbols/symbol_table.h"

#include <stdalign.h>

#include "base/strings.h"
#include "unwind/elf/debug_file.h"

/* The layout of DT_GNU_HASH: this, a Bloom filter, the buckets, and a hash for each symbol. */
struct gnu_hash {
    uint32_t bucket_count, first_symbol, filter_words, filter_shift;
    uint64_t buckets, hashes; /* addresses; not part of the header in the file */
};

static bool read_gnu_hash(const struct elf_file *file, struct gnu_hash *ret)
{
    uint64_t address = elf_file_dynamic(file, DT_GNU_HASH, NULL);
    size_t header_size = offsetof(struct gnu_hash, buckets);

    if (!address || !elf_file_read(file, address, ret, header_size) || !ret->bucket_count)
        return false;
    ret->buckets = address + header_size + sizeof(uint64_t) * ret->filter_words;
    ret->hashes =
        ret->buckets + sizeof(uint32_t) * ((uint64_t)ret->bucket_count - ret->first_symbol);
    return true;
}

static bool read_word(const struct elf_file *file, uint64_t table, uint64_t index, uint32_t *ret)
{
    return elf_file_read(file, table + index * sizeof *ret, ret, sizeof *ret);
}

/* Only the hash tables say how many dynamic symbols there are. */
static size_t count_exports(const struct elf_file *file)
{
    uint64_t old_table = elf_file_dynamic(file, DT_HASH, NULL);
    struct gnu_hash table;
    uint32_t word, last = 0;

    if (old_table && read_word(file, old_table, 1, &word))
        return word;
    if (!read_gnu_hash(file, &table))
        return 0;
    /* Symbols are sorted by bucket. */
    for (uint32_t i = table.bucket_count; !last && i-- > 0;)
        if (!read_word(file, table.buckets, i, &last))
            return 0;
    /* With nothing exported, the linker's table tells nothing. The names follow the symbols. */
    if (!last)
        return (elf_file_dynamic(file, DT_STRTAB, NULL) - elf_file_dynamic(file, DT_SYMTAB, NULL)) /
               sizeof(Elf64_Sym);
    while (last < UINT32_MAX && read_word(file, table.hashes, last, &word) && !(word & 1))
        last++;
    return (size_t)last + 1;
}

static struct symbol_table checked_table(const void *symbols, size_t size, const char *names,
                                         size_t names_size)
{
    if (!symbols || (uintptr_t)symbols % alignof(Elf64_Sym) || !names || !names_size ||
        names[names_size - 1])
        return (struct symbol_table){ 0 };
    return (struct symbol_table){ symbols, size / sizeof(Elf64_Sym), names, names_size, NULL };
}

const struct symbol_table *image_exports(struct image *image)
{
    const struct elf_file *file = image->file;
    size_t size, names_room;

    if (image->exports_loaded)
        return &image->exports;
    image->exports_loaded = true;

    const void *symbols = elf_file_at(file, elf_file_dynamic(file, DT_SYMTAB, NULL), &size);
    const void *names = elf_file_at(file, elf_file_dynamic(file, DT_STRTAB, NULL), &names_room);
    size_t names_size = elf_file_dynamic(file, DT_STRSZ, NULL);
    size_t wanted = count_exports(file) * sizeof(Elf64_Sym);
    if (wanted <= size && names_size <= names_room)
        image->exports = checked_table(symbols, wanted, names, names_size);
    return &image->exports;
}

static bool load_symbols(struct image *image, const struct elf_file *file)
{
    Elf_Scn *section = file ? elf_file_section(file, ".symtab") : NULL;

    if (!section)
        return false;

    const Elf_Data *symbols = elf_getdata(section, NULL);
    const Elf_Data *names =
        elf_getdata(elf_getscn(file->elf, elf64_getshdr(section)->sh_link), NULL);
    if (symbols && names)
        image->symbols =
            checked_table(symbols->d_buf, symbols->d_size, names->d_buf, names->d_size);
    image->symbols.elf = file->elf;
    return image->symbols.count > 0;
}

const struct symbol_table *module_symbols(struct module *module)
{
    struct image *image = module->image;

    if (!image->symbols_loaded) {
        image->symbols_loaded = true;
        /* A debug file comes first: some distributions leave a library only part of its table. */
        if (!load_symbols(image, module_debug_file(module)) && !load_symbols(image, image->file))
            load_symbols(image, module_mini_file(module));
    }
    return &image->symbols;
}

bool symbol_is_defined(const Elf64_Sym *symbol)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);

    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && symbol->st_name &&
           (type == STT_FUNC || type == STT_OBJECT || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* Takes symbol `index` if it is the one sought. True if no other version could be better. */
static bool match_export(const struct image *image, size_t index, const char *name,
                         const Elf64_Sym **found)
{
    enum { HIDDEN_VERSION = 0x8000 };
    const Elf64_Sym *symbol = &image->exports.symbols[index];
    uint16_t version = 0;

    if (!symbol_is_defined(symbol) || !string_is(symbol_table_name(&image->exports, symbol), name))
        return false;
    *found = symbol;

    uint64_t versions = elf_file_dynamic(image->file, DT_VERSYM, NULL);
    if (versions)
        elf_file_read(image->file, versions + index * sizeof version, &version, sizeof version);
    return !(version & HIDDEN_VERSION);
}

const Elf64_Sym *image_find_export(struct image *image, const char *name)
{
    size_t count = image_exports(image)->count;
    const Elf64_Sym *found = NULL;
    struct gnu_hash table;
    uint32_t first, hash;

    if (!read_gnu_hash(image->file, &table)) {
        for (size_t i = 0; i < count; i++)
            if (match_export(image, i, name, &found))
                break;
        return found;
    }
    if (!read_word(image->file, table.buckets, elf_gnu_hash(name) % table.bucket_count, &first))
        return NULL;
    /* The lowest bit of a hash ends its bucket. */
    for (size_t i = first; first && i < count && read_word(image->file, table.hashes, i, &hash);
         i++)
        if (match_export(image, i, name, &found) || (hash & 1))
            break;
    return found;
}
