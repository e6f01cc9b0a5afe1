/* A target's address space: its mappings, and the ELF modules that they belong to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/list.h"
#include "unwind/cpu/arch.h"
#include "unwind/cpu/memory.h"

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode;
    const char *path; /* "" if anonymous; without the kernel's " (deleted)" */
    bool readable, writable, executable, shared, deleted;
};

struct mapping_list LIST_OF(struct mapping);

/* Searches a list in address order. Null if nothing is mapped there. */
const struct mapping *mapping_at(const struct mapping_list *mappings, uint64_t address);

/* The arguments of libunwind's find_proc_info; see unwind/stack/libunwind_step.h. */
struct table_request;

/* How to reach a target's files. Each callback gives a read-only regular file, or -1. */
struct target_files {
    /* The very file that is mapped, whatever has happened to its path. */
    int (*open_mapped)(void *context, const struct mapping *mapping);
    /* An absolute path, as the target would resolve it. */
    int (*open_path)(void *context, const char *path);
    void *context;
    /* Finds unwind tables for libunwind in the file of `code`. Null unless the target is live. */
    bool (*find_unwind_table)(void *context, const struct mapping *code,
                              const struct table_request *request);
};

struct debug_options {
    const char *directories; /* colon-separated; null for the default places */
    bool debuginfod;
};

/* ELF files and all that is derived from them, loaded once for any number of processes. */
struct image_cache;
struct image_cache *image_cache_create(const struct debug_options *options);
void image_cache_destroy(struct image_cache *images);

/* What these point at must outlive the space. */
struct space_source {
    const struct arch *arch;
    const struct memory *memory;
    const struct target_files *files;
    struct image_cache *images;
    pid_t inner_pid; /* as the target knows itself: it names the JIT's /tmp/perf-PID.map */
};

struct space;
struct space *space_create(const struct space_source *source);
void space_destroy(struct space *space);

/* Copies the list, which is in address order. Modules that are still mapped keep their identity. */
void space_set_mappings(struct space *space, const struct mapping_list *mappings);
const struct mapping_list *space_mappings(const struct space *space);
/* Null if nothing is mapped there. */
const struct mapping *space_mapping_at(const struct space *space, uint64_t address);

/* One loaded ELF file. Nothing of it is read until it is asked for. */
struct module;
/* The module whose segments, its .bss among them, cover `address`; or null. */
struct module *space_module_at(struct space *space, uint64_t address);
size_t space_module_count(struct space *space);
struct module *space_module(struct space *space, size_t index);

const char *module_path(const struct module *module);
/* Whether it is only a slice of a file's code, mapped again elsewhere. It then has no data. */
bool module_is_copy(const struct module *module);
/* Whether Go's linker made it. */
bool module_is_go(struct module *module);
/* The addresses from its first segment to the end of its last. */
void module_bounds(struct module *module, uint64_t *start_ret, uint64_t *end_ret);
