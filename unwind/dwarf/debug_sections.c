#include "unwind/dwarf/debug_sections.h"

#include <libdeflate.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/strings.h"

/* Deflate cannot shrink anything by more than this, so a larger claim is corrupt. */
enum { MAX_RATIO = 1032, SLACK = 64 };
#define HUGE_PAGE ((size_t)2 << 20)

static const char needed[] = ".debug_info .debug_abbrev .debug_aranges .debug_line .debug_line_str "
                             ".debug_str .debug_str_offsets .debug_addr .debug_ranges "
                             ".debug_rnglists .debug_types .debug_frame";
static const char deferred[] = ".debug_loc .debug_loclists";

static void inflate_section(struct debug_section *section)
{
    if (!section->packed)
        return;

    struct libdeflate_decompressor *inflater = allocated(libdeflate_alloc_decompressor());
    /* What a damaged section would say is worse than nothing. */
    if (libdeflate_zlib_decompress(inflater, section->packed, section->packed_size, section->bytes,
                                   section->size, NULL) != LIBDEFLATE_SUCCESS)
        memset(section->bytes, 0, section->size);
    libdeflate_free_decompressor(inflater);
    section->packed = NULL;
}

/* Page faults cost a third as much as the inflating itself, so sections share huge pages. */
static uint8_t *reserve(struct debug_sections *sections, size_t size)
{
    size_t needed = roundup(size + SLACK, SLACK);

    if (needed > sections->room) {
        size_t length = roundup(needed, HUGE_PAGE) + 4 * HUGE_PAGE;
        uint8_t *region = mapped(mmap(NULL, length, PROT_READ | PROT_WRITE,
                                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
        sections->regions[sections->region_count++] = (struct iovec){ region, length };
        sections->next = region + -(uintptr_t)region % HUGE_PAGE;
        sections->room = region + length - sections->next;
    }
    if (size >= HUGE_PAGE / 4) {
        uint8_t *page = sections->next - (uintptr_t)sections->next % HUGE_PAGE;
        madvise(page, sections->next + sections->room - page, MADV_HUGEPAGE);
    }
    sections->next += needed;
    sections->room -= needed;
    return sections->next - needed;
}

/* Points libelf at room for the section's inflated contents. Null leaves the section to libdw. */
static struct debug_section *take_over(struct debug_sections *sections, Elf_Scn *section)
{
    Elf64_Shdr *header = elf64_getshdr(section);
    Elf64_Chdr compression;

    if (!(header->sh_flags & SHF_COMPRESSED) || !gelf_getchdr(section, &compression) ||
        compression.ch_type != ELFCOMPRESS_ZLIB || sections->count == COUNT_OF(sections->items))
        return NULL;

    Elf_Data *data = elf_getdata(section, NULL);
    uint8_t *bytes = compression.ch_size / MAX_RATIO <= data->d_size
                         ? reserve(sections, compression.ch_size)
                         : NULL;
    if (!bytes) {
        header->sh_type = SHT_NOBITS;
        return NULL;
    }

    struct debug_section *taken = &sections->items[sections->count++];
    *taken =
        (struct debug_section){ (const uint8_t *)data->d_buf + sizeof compression,
                                data->d_size - sizeof compression, bytes, compression.ch_size };
    header->sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    *data = (Elf_Data){ bytes, ELF_T_BYTE, EV_CURRENT, taken->size, 0, 1 };
    return taken;
}

/* libdw 0.188 reads a string up to its NUL, wherever that may be. */
static void end_strings(const struct elf_file *file, const char *name)
{
    Elf_Data *data = elf_file_section_data(file, name);

    if (data && data->d_size && data->d_type == ELF_T_BYTE &&
        ((char *)data->d_buf)[data->d_size - 1])
        ((char *)data->d_buf)[data->d_size - 1] = '\0';
}

Dwarf *debug_sections_open(struct debug_sections *sections, struct elf_file *file)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        Elf64_Shdr *header = elf64_getshdr(section);
        const char *name = header ? elf_strptr(file->elf, names, header->sh_name) : NULL;
        if (!header || !string_starts_with(name, ".debug_") || header->sh_type == SHT_NOBITS)
            continue;
        if (string_matches(name, needed)) {
            struct debug_section *taken = take_over(sections, section);
            if (taken)
                inflate_section(taken);
        } else if (string_matches(name, deferred)) {
            take_over(sections, section);
        } else {
            header->sh_type = SHT_NOBITS;
        }
    }
    end_strings(file, ".debug_str");
    end_strings(file, ".debug_line_str");
    return dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
}

void debug_sections_inflate_rest(struct debug_sections *sections)
{
    for (size_t i = 0; i < sections->count; i++)
        inflate_section(&sections->items[i]);
}

void debug_sections_deinit(struct debug_sections *sections)
{
    for (size_t i = 0; i < sections->region_count; i++)
        munmap(sections->regions[i].iov_base, sections->regions[i].iov_len);
    *sections = (struct debug_sections){ 0 };
}

static bool is_within(const uint8_t *bytes, size_t room, const char *text, size_t size)
{
    return room >= size && (uintptr_t)text - (uintptr_t)bytes <= room - size;
}

bool debug_sections_hold(const struct debug_sections *sections, const struct elf_file *file,
                         const char *text, size_t size)
{
    for (size_t i = 0; i < sections->count; i++)
        if (is_within(sections->items[i].bytes, sections->items[i].size + SLACK, text, size))
            return true;
    return is_within(file->bytes, file->size, text, size);
}
