#include "tests/unit/own_space.h"

#include <fcntl.h>
#include <unistd.h>

#include "inspector/capture/cpus.h"
#include "inspector/capture/live/live_files.h"
#include "inspector/capture/proc/procfs.h"

static bool read_own(void *context, uint64_t address, void *buffer, size_t size)
{
    const struct own_space *own = context;

    return pread(own->memory_file, buffer, size, (off_t)address) == (ssize_t)size;
}

void own_space_init(struct own_space *own, bool debug_files)
{
    *own = (struct own_space){
        .memory_file = open("/proc/self/mem", O_RDONLY | O_CLOEXEC),
        .memory = { read_own, own },
        .files = live_files_create(getpid()),
        .images = image_cache_create(&(struct debug_options){ debug_files ? NULL : "", false }),
    };
    own->space = space_create(
        &(struct space_source){ arch_of_host(), &own->memory, own->files, own->images, getpid() });
    own_space_reread(own);
}

void own_space_reread(struct own_space *own)
{
    struct mapping_list mappings = { 0 };

    procfs_read_mappings(&own->arena, getpid(), &mappings);
    space_set_mappings(own->space, &mappings);
}

void own_space_deinit(struct own_space *own)
{
    space_destroy(own->space);
    image_cache_destroy(own->images);
    live_files_destroy(own->files);
    close(own->memory_file);
    arena_deinit(&own->arena);
}
