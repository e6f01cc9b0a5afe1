#include "unwind/elf/function_table.h"

#include <dwarf.h>

/* The forms that every linker for our CPUs writes. With any other, symbols have to do. */
struct table_header {
    uint8_t version, frames_encoding, count_encoding, entry_encoding;
    int32_t frames;
    uint32_t count;
};

struct table_entry {
    int32_t start, description; /* both from the table's header */
};

struct description {
    uint32_t length, distance_to_cie; /* the latter is 0 in a CIE */
    int32_t start;                    /* from this field */
    uint32_t size;
};

static uint64_t description_start(uint64_t address, const struct description *description)
{
    return address + offsetof(struct description, start) + description->start;
}

static bool search_table(const struct elf_file *file, uint64_t table, uint64_t address,
                         uint64_t *start_ret, uint64_t *end_ret)
{
    size_t size;
    const uint8_t *bytes = elf_file_at(file, table, &size);
    struct table_header header;
    struct table_entry entry, found = { 0 };
    struct description description;

    if (size < sizeof header)
        return false;
    memcpy(&header, bytes, sizeof header);
    if (header.count_encoding != DW_EH_PE_udata4 ||
        header.entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
        header.count > (size - sizeof header) / sizeof entry)
        return false;
    for (size_t low = 0, high = header.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        memcpy(&entry, bytes + sizeof header + middle * sizeof entry, sizeof entry);
        if (table + entry.start <= address) {
            found = entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!found.description ||
        !elf_file_read(file, table + found.description, &description, sizeof description))
        return false;
    *start_ret = description_start(table + found.description, &description);
    *end_ret = *start_ret + description.size;
    return *start_ret == table + found.start && address < *end_ret;
}

/* `gcc -static` writes no table. */
static void index_descriptions(struct image *image)
{
    const Elf64_Shdr *section = elf64_getshdr(elf_file_section(image->file, ".eh_frame"));
    struct description description;

    for (uint64_t at = 0; section && at < section->sh_size;
         at += 4 + (uint64_t)description.length) {
        uint64_t address = section->sh_addr + at;
        if (!elf_file_read(image->file, address, &description, sizeof description) ||
            !description.length)
            break;
        uint64_t start = description_start(address, &description);
        if (description.distance_to_cie)
            ranges_add(&image->arena, &image->function_ranges, start, start + description.size,
                       NULL);
    }
    ranges_sort(&image->function_ranges);
}

bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start_ret,
                           uint64_t *end_ret)
{
    const Elf64_Phdr *table = elf_file_segment(image->file, PT_GNU_EH_FRAME);

    if (table)
        return search_table(image->file, table->p_vaddr, address, start_ret, end_ret);
    if (!image->functions_indexed)
        index_descriptions(image);
    image->functions_indexed = true;

    const struct range *range = ranges_find(&image->function_ranges, address);
    if (!range)
        return false;
    *start_ret = range->start;
    *end_ret = range->end;
    return true;
}
