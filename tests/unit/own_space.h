/* The test program itself as a target. */
#pragma once

#include "unwind/elf/space.h"

struct own_space {
    struct arena arena;
    int memory_file;
    struct memory memory;
    struct target_files *files;
    struct image_cache *images;
    struct space *space;
};

/* With `debug_files` false, no separate debug file is found. The result must not be moved. */
void own_space_init(struct own_space *own, bool debug_files);
void own_space_reread(struct own_space *own);
void own_space_deinit(struct own_space *own);
