/* Inflates DWARF sections for libdw: with libdeflate, in under half the time, and only on need. */
#pragma once

#include <elfutils/libdw.h>
#include <sys/uio.h>

#include "unwind/elf/elf_file.h"

enum { MAX_DEBUG_SECTIONS = 16 };

struct debug_section {
    const uint8_t *packed; /* null once it is inflated */
    size_t packed_size;
    uint8_t *bytes;
    size_t size;
};

/* A zeroed one is ready. It must outlive the Dwarf. */
struct debug_sections {
    struct debug_section items[MAX_DEBUG_SECTIONS];
    struct iovec regions[MAX_DEBUG_SECTIONS];
    size_t count, region_count;
    uint8_t *next; /* with `room` bytes free */
    size_t room;
};

/* Null if the file has no usable DWARF. Location lists read as zeros until the call below. */
Dwarf *debug_sections_open(struct debug_sections *sections, struct elf_file *file);
void debug_sections_inflate_rest(struct debug_sections *sections);
void debug_sections_deinit(struct debug_sections *sections);

/* Whether `size` bytes from `text`, which libdw gave, are ours to write to. */
bool debug_sections_hold(const struct debug_sections *sections, const struct elf_file *file,
                         const char *text, size_t size);
