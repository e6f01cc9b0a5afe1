/*
 * This reads /proc/TID/mem and not process_vm_readv, which would wait for a userfaultfd handler
 * that we may have stopped.
 */
#include "inspector/capture/live/live_memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/proc/last_resort.h"
#include "unwind/files/mounts.h"

void live_memory_init(struct live_memory *memory, const struct mapping_list *mappings)
{
    *memory = (struct live_memory){ .file = -1, .mappings = mappings, .generation = 1 };
}

void live_memory_deinit(struct live_memory *memory)
{
    close_descriptor(&memory->file);
    for (size_t i = 0; i < CACHED_PAGES; i++)
        free(memory->pages[i]);
    for (size_t i = 0; i < PINNED_PAGES; i++)
        free(memory->pinned[i]);
}

bool live_memory_open(struct live_memory *memory, pid_t tid)
{
    mounts_refresh();
    memory->tid = tid;
    close_descriptor(&memory->file);
    snprintf(memory->path, sizeof memory->path, "/proc/%d/mem", tid);
    last_resort_begin(memory->path);
    memory->file = open(memory->path, O_RDONLY | O_CLOEXEC);
    last_resort_end();
    return memory->file >= 0;
}

bool live_memory_is_stale(const struct live_memory *memory)
{
    char byte;

    /* Address 0 gives an error while the address space lives, and end of file afterwards. */
    last_resort_begin(memory->path);
    bool stale = memory->file < 0 || pread(memory->file, &byte, 1, 0) == 0;
    last_resort_end();
    return stale;
}

void live_memory_forget(struct live_memory *memory)
{
    memory->generation++;
    memory->pinned_count = 0;
    memset(memory->slot_has_pin, 0, sizeof memory->slot_has_pin);
    memory->unreadable_inode = 0;
}

/* Reading a device's registers can change its state. */
static bool maps_device(const struct mapping *mapping)
{
    if (!*mapping->path)
        return false;
    return (string_starts_with(mapping->path, "/dev/") &&
            !string_matches(mapping->path, "/dev/shm/* /dev/zero /dev/hugepages/*")) ||
           string_starts_with(mapping->path, "/sys/") ||
           string_starts_with(mapping->path, "anon_inode:");
}

static const struct mapping *readable_mapping(const struct live_memory *memory, uint64_t address)
{
    const struct mapping *mapping = mapping_at(memory->mappings, address);

    return mapping && (mapping->readable || mapping->executable) && !maps_device(mapping) ? mapping
                                                                                          : NULL;
}

/*
 * To fault in a page of a file whose server is dead would block us for good. Most kernels hold the
 * target's mmap lock meanwhile, so its healthy threads would block too.
 */
static bool must_not_fault(const struct mapping *mapping)
{
    return mapping->inode && !device_is_local(mapping->device);
}

/* How many of these bytes, from the first on, are in memory or in swap. See proc_pid_pagemap(5). */
static size_t resident_size(const struct live_memory *memory, uint64_t address, size_t size)
{
    const uint64_t present_or_swapped = UINT64_C(3) << 62, page_size = getpagesize();
    uint64_t end = address - address % page_size, entry;
    char path[32];

    snprintf(path, sizeof path, "/proc/%d/pagemap", memory->tid);
    CLEANUP(close_descriptor) int pages = open(path, O_RDONLY | O_CLOEXEC);
    /* gVisor has no such file, and shows every mount as a remote one. */
    if (pages < 0)
        return size;
    while (end < address + size &&
           pread(pages, &entry, sizeof entry, (off_t)(end / page_size * sizeof entry)) > 0 &&
           entry & present_or_swapped)
        end += page_size;
    return end > address ? MIN(size, end - address) : 0;
}

static size_t read_mapping(const struct live_memory *memory, const struct mapping *mapping,
                           uint64_t address, void *buffer, size_t size)
{
    size = MIN(size, mapping->end - address);
    last_resort_begin(memory->path);
    if (must_not_fault(mapping) || !(mapping->readable || mapping->executable))
        size = resident_size(memory, address, size);
    ssize_t got = pread(memory->file, buffer, size, (off_t)address);
    last_resort_end();
    return got < 0 ? 0 : (size_t)got;
}

size_t live_memory_read_now(const struct live_memory *memory, uint64_t address, void *buffer,
                            size_t size)
{
    const struct mapping *mapping = readable_mapping(memory, address);

    return mapping ? read_mapping(memory, mapping, address, buffer, size) : 0;
}

static void fill(const struct live_memory *memory, struct cached_page *page)
{
    page->generation = memory->generation;
    page->readable = live_memory_read_now(memory, page->address, page->bytes, CACHE_PAGE_SIZE) ==
                     CACHE_PAGE_SIZE;
}

/* A page of a file that is neither in memory nor in swap has no changes of the target's in it. */
static void fill_from_file(struct live_memory *memory, struct cached_page *page)
{
    const struct mapping *mapping = readable_mapping(memory, page->address);

    if (!mapping || !must_not_fault(mapping) || !memory->files ||
        mapping->inode == memory->unreadable_inode || resident_size(memory, page->address, 1))
        return;
    CLEANUP(close_descriptor)
    int file = memory->files->open_mapped(memory->files->context, mapping);
    off_t offset = (off_t)(mapping->offset + page->address - mapping->start);
    if (file < 0)
        memory->unreadable_inode = mapping->inode;
    memset(page->bytes, 0, CACHE_PAGE_SIZE);
    page->readable = file >= 0 && pread(file, page->bytes, CACHE_PAGE_SIZE, offset) > 0;
}

static size_t slot_of(uint64_t address)
{
    /* A prime, since stacks lie a power of two apart. */
    return address / CACHE_PAGE_SIZE % (CACHED_PAGES - 3);
}

static struct cached_page *pinned_page(const struct live_memory *memory, uint64_t address)
{
    if (!memory->slot_has_pin[slot_of(address)])
        return NULL;
    for (size_t i = 0; i < memory->pinned_count; i++)
        if (memory->pinned[i]->address == address)
            return memory->pinned[i];
    return NULL;
}

static struct cached_page *claim(struct cached_page **place, uint64_t address)
{
    if (!*place)
        *place = alloc_zeroed(1, sizeof **place);
    if ((*place)->address != address)
        (*place)->generation = 0;
    (*place)->address = address;
    return *place;
}

void live_memory_pin(struct live_memory *memory, uint64_t address)
{
    address -= address % CACHE_PAGE_SIZE;
    if (memory->pinned_count < PINNED_PAGES && !pinned_page(memory, address)) {
        claim(&memory->pinned[memory->pinned_count++], address);
        memory->slot_has_pin[slot_of(address)] = true;
    }
}

void live_memory_fill_pinned(struct live_memory *memory)
{
    for (size_t i = 0; i < memory->pinned_count; i++)
        fill(memory, memory->pinned[i]);
}

static const struct cached_page *page_at(struct live_memory *memory, uint64_t address)
{
    struct cached_page *page = pinned_page(memory, address);

    if (!page)
        page = claim(&memory->pages[slot_of(address)], address);
    if (page->generation != memory->generation) {
        fill(memory, page);
        if (!page->readable)
            fill_from_file(memory, page);
    }
    return page;
}

bool live_memory_read(void *context, uint64_t address, void *buffer, size_t size)
{
    struct live_memory *memory = context;

    for (size_t done = 0, part; done < size; done += part) {
        size_t into = (address + done) % CACHE_PAGE_SIZE;
        const struct cached_page *page = page_at(memory, address + done - into);
        if (!page->readable)
            return false;
        part = MIN(size - done, CACHE_PAGE_SIZE - into);
        memcpy((char *)buffer + done, page->bytes + into, part);
    }
    return true;
}

bool live_memory_read_fresh(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct live_memory *memory = context;
    const struct mapping *mapping = mapping_at(memory->mappings, address);

    /* A heap grows into what it has reserved, and may have since the mappings were read. */
    if (mapping && !mapping->readable && !mapping->inode && !maps_device(mapping))
        return read_mapping(memory, mapping, address, buffer, size) == size;
    return live_memory_read_now(memory, address, buffer, size) == size;
}
