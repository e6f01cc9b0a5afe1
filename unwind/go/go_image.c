#include "unwind/go/go_image.h"

#include <stdlib.h>
#include <sys/param.h>

/* Words of runtime.moduledata. Go 1.20 put two more before WORD_TYPES. */
enum {
    WORD_TABLE = 0,
    WORD_NAMES = 1,
    WORD_HIGHEST_PC = 21,
    WORD_TEXT = 22,
    WORD_BSS = 28,
    WORD_TYPES = 35,
    WORD_FUNCTION_DATA = 38,
    WORD_COUNT = 41,
};

struct go_bytes go_file_bytes(const struct module *module, uint64_t address)
{
    struct go_bytes bytes;

    bytes.start = elf_file_at(module->image->file, address, &bytes.size);
    return bytes;
}

/* Its pointers are read from the target, since a relocatable file need not have their values. */
static bool read_module_data(const struct module *module, uint64_t address, struct go_image *ret)
{
    uint64_t words[WORD_COUNT];

    if (!memory_read(module->space->source.memory, address, words, sizeof words))
        return false;
    for (size_t i = 0; i < WORD_COUNT; i++)
        words[i] -= module->bias;
    if (!go_table_open(go_file_bytes(module, words[WORD_TABLE]), &ret->table) ||
        go_file_bytes(module, words[WORD_NAMES]).start != ret->table.names.start)
        return false;

    const uint64_t *later = words + (ret->table.since_1_20 ? 2 : 0);
    ret->text = words[WORD_TEXT];
    ret->bss = words[WORD_BSS];
    ret->bss_end = words[WORD_BSS + 1];
    ret->types = later[WORD_TYPES];
    ret->types_end = later[WORD_TYPES + 1];
    ret->function_data = later[WORD_FUNCTION_DATA];
    /* Where a linker has split the text and moved the parts, the table's offsets would mislead. */
    return words[WORD_HIGHEST_PC] == ret->text + ret->table.text_size;
}

/* It begins with pointers to the table, and to the names that follow the table's short header. */
static bool search_segment(const struct module *module, const Elf64_Phdr *segment,
                           struct go_image *ret)
{
    enum { MOST_BYTES = 256 << 20, LONGEST_HEADER = 256 };
    uint64_t start = roundup(module->bias + segment->p_vaddr, 8), before = 0, word;

    for (uint64_t at = 0; at < MIN(segment->p_filesz, MOST_BYTES); at += 8, before = word) {
        if (!memory_read_u64(module->space->source.memory, start + at, &word))
            return false;
        if (word > before && word - before <= LONGEST_HEADER && before >= module->start &&
            before < module->end && read_module_data(module, start + at - 8, ret))
            return true;
    }
    return false;
}

struct go_image *module_go_image(struct module *module)
{
    struct image *image = module ? module_image(module) : NULL;
    struct go_image found;

    if (!image || image->go || module->go_sought)
        return image ? image->go : NULL;
    module->go_sought = true;
    if (module->is_copy || !module_is_go(module))
        return NULL;
    for (size_t i = image->file->segment_count; i-- > 0 && !image->go;) {
        const Elf64_Phdr *segment = &image->file->segments[i];
        found = (struct go_image){ 0 };
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            search_segment(module, segment, &found))
            image->go = arena_copy(&image->arena, &found, sizeof found);
    }
    return image->go;
}

int module_go_release(struct module *module)
{
    enum { VERSION_OFFSET = 33 }; /* past the header, and the byte that has the text's length */
    const Elf_Data *info = elf_file_section_data(module->image->file, ".go.buildinfo");
    char version[8] = "";

    if (info && info->d_size >= VERSION_OFFSET + sizeof version)
        memcpy(version, (const char *)info->d_buf + VERSION_OFFSET, sizeof version - 1);
    return strncmp(version, "go1.", 4) == 0 ? (int)strtol(version + 4, NULL, 10) : 0;
}
