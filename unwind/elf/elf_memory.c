/* Rebuilds an ELF file from a target's memory: the vDSO, or a file that we cannot open. */
#include "base/alloc.h"
#include "unwind/elf/elf_file.h"

enum { MAX_SEGMENTS = 64, MAX_SIZE = 1 << 30, PIECE = 4096 };

struct loaded_file {
    const struct memory *memory;
    Elf64_Ehdr header;
    Elf64_Phdr segments[MAX_SEGMENTS];
    uint64_t bias, size;
    uint64_t table_offset; /* of the unwind tables */
};

static bool read_layout(struct loaded_file *loaded, uint64_t address)
{
    const Elf64_Ehdr *header = &loaded->header;

    if (!memory_read(loaded->memory, address, &loaded->header, sizeof *header) ||
        memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_phnum > MAX_SEGMENTS ||
        !memory_read(loaded->memory, address + header->e_phoff, loaded->segments,
                     header->e_phnum * sizeof(Elf64_Phdr)))
        return false;
    for (size_t i = header->e_phnum; i-- > 0;) {
        const Elf64_Phdr *segment = &loaded->segments[i];
        if (segment->p_type == PT_GNU_EH_FRAME)
            loaded->table_offset = segment->p_offset;
        if (segment->p_type != PT_LOAD && segment->p_type != PT_DYNAMIC)
            continue;
        if (segment->p_offset > MAX_SIZE || segment->p_filesz > MAX_SIZE - segment->p_offset)
            return false;
        if (segment->p_offset + segment->p_filesz > loaded->size)
            loaded->size = segment->p_offset + segment->p_filesz;
        if (segment->p_type == PT_LOAD && segment->p_offset == 0)
            loaded->bias = address - segment->p_vaddr;
    }
    return loaded->size >= sizeof *header;
}

/* Code and data are read from the target when they are needed. */
static bool is_wanted(const struct loaded_file *loaded, const Elf64_Phdr *segment)
{
    if (segment->p_type != PT_LOAD)
        return segment->p_type == PT_DYNAMIC;
    return !(segment->p_flags & (PF_X | PF_W)) || segment->p_offset == 0 ||
           loaded->table_offset - segment->p_offset < segment->p_filesz;
}

static void copy_segment(const struct loaded_file *loaded, const Elf64_Phdr *segment, uint8_t *to)
{
    for (uint64_t done = 0, size; done < segment->p_filesz; done += size) {
        uint64_t address = loaded->bias + segment->p_vaddr + done;
        size = PIECE - address % PIECE;
        if (size > segment->p_filesz - done)
            size = segment->p_filesz - done;
        if (!memory_read(loaded->memory, address, to + done, size))
            return;
    }
}

/* glibc's loader adds the bias to the addresses in the dynamic section; musl's does not. */
static void undo_relocation(const struct loaded_file *loaded, uint8_t *entries, size_t size)
{
    Elf64_Dyn entry;

    for (size_t at = 0; at + sizeof entry <= size; at += sizeof entry) {
        memcpy(&entry, entries + at, sizeof entry);
        if (entry.d_tag == DT_DEBUG)
            entry.d_un.d_ptr = 0;
        else if (entry.d_un.d_ptr >= loaded->bias)
            entry.d_un.d_ptr -= loaded->bias;
        memcpy(entries + at, &entry, sizeof entry);
    }
}

static struct elf_file *adopt_without_sections(void *bytes, size_t size)
{
    Elf64_Ehdr *header = bytes;

    header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    return elf_file_adopt(bytes, size);
}

struct elf_file *elf_file_from_memory(const struct memory *memory, uint64_t address)
{
    struct loaded_file loaded = { .memory = memory };

    if (!read_layout(&loaded, address))
        return NULL;

    uint8_t *bytes = alloc_zeroed(1, loaded.size);
    for (size_t i = 0; i < loaded.header.e_phnum; i++) {
        const Elf64_Phdr *segment = &loaded.segments[i];
        if (is_wanted(&loaded, segment))
            copy_segment(&loaded, segment, bytes + segment->p_offset);
        if (segment->p_type == PT_DYNAMIC)
            undo_relocation(&loaded, bytes + segment->p_offset, segment->p_filesz);
    }
    return adopt_without_sections(bytes, loaded.size);
}

struct elf_file *elf_file_from_first_page(const void *page, size_t size)
{
    return adopt_without_sections(memcpy(alloc_zeroed(1, size), page, size), size);
}
