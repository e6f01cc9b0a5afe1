/* One 64-bit, little-endian ELF file in our memory. Any of its contents may be corrupt. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "unwind/cpu/memory.h"

enum { BUILD_ID_MAX_BYTES = 64 };

struct build_id {
    char hex[2 * BUILD_ID_MAX_BYTES + 1]; /* "" if there is none */
};

struct build_id build_id_from_bytes(const uint8_t *bytes, size_t size);

struct elf_file {
    uint8_t *bytes; /* private to us, and writable */
    size_t size;
    bool mapped;
    Elf *elf;
    Elf64_Ehdr header;
    const Elf64_Phdr *segments;
    size_t segment_count;
    struct build_id build_id;
};

/* Each of these gives null for what is no such file. This one closes the descriptor. */
struct elf_file *elf_file_open(int descriptor);
/* Takes over `bytes`, which are from malloc. */
struct elf_file *elf_file_adopt(void *bytes, size_t size);
/*
 * Rebuilds a loaded file, whose header is at `address`, as far as unwinding and its dynamic
 * symbols need. What cannot be read is left as zeros.
 */
struct elf_file *elf_file_from_memory(const struct memory *memory, uint64_t address);
/* A copy of just the headers and notes at the start of a file. */
struct elf_file *elf_file_from_first_page(const void *page, size_t size);
/* Accepts null. */
void elf_file_close(struct elf_file *file);

/* The first of that type; or null. */
const Elf64_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* A section that has contents; or null. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name);
/* Its contents, as they are stored; or null. */
Elf_Data *elf_file_section_data(const struct elf_file *file, const char *name);

/* What is loaded at `address`, and how many bytes its segment has from there; or null and 0. */
const uint8_t *elf_file_at(const struct elf_file *file, uint64_t address, size_t *size_ret);
/* Copies all of that range, or returns false. */
bool elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
/* The value of an entry of the dynamic section, or 0. `address_ret`, if set, is where that is. */
uint64_t elf_file_dynamic(const struct elf_file *file, int64_t tag, uint64_t *address_ret);
