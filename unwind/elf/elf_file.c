#include "unwind/elf/elf_file.h"

#include <elfutils/libdwelf.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/strings.h"
#include "unwind/files/files.h"

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size)
{
    struct build_id id = { "" };

    for (size_t i = 0; size <= BUILD_ID_MAX_BYTES && i < size; i++)
        snprintf(&id.hex[2 * i], 3, "%02x", bytes[i]);
    return id;
}

static bool read_headers(struct elf_file *file)
{
    const void *id;

    if (file->size < sizeof file->header)
        return false;
    memcpy(&file->header, file->bytes, sizeof file->header);
    if (memcmp(file->bytes, ELFMAG, SELFMAG) != 0 || file->bytes[EI_CLASS] != ELFCLASS64 ||
        file->bytes[EI_DATA] != ELFDATA2LSB || file->header.e_phoff % alignof(Elf64_Phdr) ||
        file->header.e_shoff % alignof(Elf64_Shdr))
        return false;
    elf_version(EV_CURRENT);
    file->elf = elf_memory((char *)file->bytes, file->size);
    if (!file->elf)
        return false;
    file->segments = elf64_getphdr(file->elf);
    if (!file->segments || elf_getphdrnum(file->elf, &file->segment_count) != 0)
        file->segment_count = 0;
    ssize_t id_size = dwelf_elf_gnu_build_id(file->elf, &id);
    if (id_size > 0)
        file->build_id = build_id_from_bytes(id, id_size);
    return true;
}

static struct elf_file *create(void *bytes, size_t size, bool mapped)
{
    struct elf_file *file = alloc_zeroed(1, sizeof *file);

    *file = (struct elf_file){ .bytes = bytes, .size = size, .mapped = mapped };
    if (read_headers(file))
        return file;
    elf_file_close(file);
    return NULL;
}

struct elf_file *elf_file_open(int descriptor)
{
    CLEANUP(close_descriptor) int owned = descriptor;
    size_t size;
    void *bytes = owned < 0 ? NULL : file_map(owned, &size);

    return bytes ? create(bytes, size, true) : NULL;
}

struct elf_file *elf_file_adopt(void *bytes, size_t size)
{
    return create(bytes, size, false);
}

void elf_file_close(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    if (file->mapped)
        munmap(file->bytes, file->size);
    else
        free(file->bytes);
    free(file);
}

const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type)
{
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].p_type == type)
            return &file->segments[i];
    return NULL;
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        const Elf64_Shdr *header = elf64_getshdr(section);
        if (header && header->sh_type != SHT_NOBITS &&
            string_is(elf_strptr(file->elf, names, header->sh_name), name))
            return section;
    }
    return NULL;
}

Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name)
{
    Elf_Data *data = elf_getdata(elf_file_section(file, name), NULL);

    return data && data->d_buf ? data : NULL;
}

const uint8_t *elf_file_at(const struct elf_file *file, uint64_t address, size_t *size_ret)
{
    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t into = address - segment->p_vaddr, offset = segment->p_offset + into;
        if (segment->p_type != PT_LOAD || into >= segment->p_filesz || offset >= file->size)
            continue;
        *size_ret = segment->p_filesz - into;
        if (*size_ret > file->size - offset)
            *size_ret = file->size - offset;
        return file->bytes + offset;
    }
    *size_ret = 0;
    return NULL;
}

bool elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
    size_t available;
    const uint8_t *bytes = elf_file_at(file, address, &available);

    return bytes && available >= size && memcpy(buffer, bytes, size);
}

uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag, uint64_t *address_ret)
{
    const Elf64_Phdr *segment = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entry;

    for (uint64_t at = 0; segment && at < segment->p_filesz; at += sizeof entry) {
        if (!elf_file_read(file, segment->p_vaddr + at, &entry, sizeof entry) || !entry.d_tag)
            break;
        if (entry.d_tag != tag)
            continue;
        if (address_ret)
            *address_ret = segment->p_vaddr + at + offsetof(Elf64_Dyn, d_un);
        return entry.d_un.d_val;
    }
    return 0;
}
