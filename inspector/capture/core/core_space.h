/* The address space of a dumped process: the core, with the mapped files to fill its gaps. */
#pragma once

#include "base/map.h"
#include "inspector/capture/core/core_file.h"
#include "inspector/capture/core/core_options.h"

struct core_space {
    struct arena arena;
    const struct core_file *core;
    const char *core_path;
    struct core_options options;
    struct map by_inode;
    struct LIST_OF(struct core_binary *) binaries;

    struct mapping_list mappings;
    struct memory memory;
    struct target_files files;
    struct string_list notes; /* on files that are missing, or from another build */
};

/* What the arguments point at must outlive it, and it must not be moved. */
void core_space_init(struct core_space *space, const struct core_file *core, const char *core_path,
                     const struct core_options *options);
/* Accepts a zeroed one. */
void core_space_deinit(struct core_space *space);
