/* A live process's memory behind a page cache. */
#pragma once

#include "unwind/elf/space.h"

enum { CACHED_PAGES = 1024, PINNED_PAGES = 32, CACHE_PAGE_SIZE = 4096 };

struct cached_page {
    uint64_t address;
    unsigned generation;
    bool readable;
    uint8_t bytes[CACHE_PAGE_SIZE];
};

struct live_memory {
    int file; /* /proc/TID/mem */
    char path[32];
    pid_t tid;
    const struct mapping_list *mappings;
    const struct target_files *files; /* for pages that we must not fault in; may be null */
    uint64_t unreadable_inode;        /* the latest of those files that could not be opened */
    unsigned generation;
    struct cached_page *pages[CACHED_PAGES];
    struct cached_page *pinned[PINNED_PAGES];
    size_t pinned_count;
    bool slot_has_pin[CACHED_PAGES]; /* spares most reads the search of `pinned` */
};

/* Starts with no file; `mappings` is consulted on each read. */
void live_memory_init(struct live_memory *memory, const struct mapping_list *mappings);
void live_memory_deinit(struct live_memory *memory);

/* False, with errno set, if it is refused. */
bool live_memory_open(struct live_memory *memory, pid_t tid);
/* Whether the process has exited, or called exec, since the file was opened. */
bool live_memory_is_stale(const struct live_memory *memory);
void live_memory_forget(struct live_memory *memory);

/* Each is the `read` of a struct memory: through the cache, and past it. */
bool live_memory_read(void *context, uint64_t address, void *buffer, size_t size);
bool live_memory_read_fresh(void *context, uint64_t address, void *buffer, size_t size);
/*
 * Reads past the cache, to the end of the mapping at most, and never waits for a file system's
 * server. Returns how much it read.
 */
size_t live_memory_read_now(const struct live_memory *memory, uint64_t address, void *buffer,
                            size_t size);

/* Chooses a page, if there is room, that live_memory_fill_pinned will read and the cache keep. */
void live_memory_pin(struct live_memory *memory, uint64_t address);
void live_memory_fill_pinned(struct live_memory *memory);
