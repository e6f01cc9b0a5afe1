#include "unwind/elf/image.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "unwind/elf/debuginfod.h"

struct image_cache *image_cache_create(const struct debug_options *options)
{
    struct image_cache *cache = alloc_zeroed(1, sizeof *cache);

    cache->options = *options;
    cache->options.directories = arena_strdup(&cache->arena, options->directories);
    return cache;
}

static void image_deinit(struct image *image)
{
    /* First, since what was derived from the files may still point into them. */
    arena_deinit(&image->arena);
    if (image->eh_frame)
        dwarf_cfi_end(image->eh_frame);
    elf_file_close(image->mini_file);
    elf_file_close(image->debug_file);
    elf_file_close(image->file);
}

void image_cache_destroy(struct image_cache *images)
{
    if (!images)
        return;
    list_each(image, &images->images)
        image_deinit(*image);
    debuginfod_destroy(images->debuginfod);
    arena_deinit(&images->arena);
    free(images);
}

static struct image *add_image(struct image_cache *cache, uint64_t identity, struct elf_file *file)
{
    if (!file)
        return NULL;

    struct image *image = arena_new(&cache->arena, struct image);
    *image = (struct image){ .cache = cache,
                             .file = file,
                             .from_memory = !file->mapped,
                             .is_go = elf_file_section(file, ".go.buildinfo") };
    map_put(&cache->arena, &cache->by_identity, identity, image);
    list_add(&cache->arena, &cache->images, image);
    return image;
}

struct image *image_from_file(struct image_cache *cache, int descriptor)
{
    struct stat status = { 0 };

    if (descriptor < 0)
        return NULL;
    fstat(descriptor, &status);

    const uint64_t facts[] = { status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                               status.st_mtim.tv_nsec };
    uint64_t identity = hash_bytes(0, facts, sizeof facts);
    struct image *image = map_get(&cache->by_identity, identity);
    if (!image)
        return add_image(cache, identity, elf_file_open(descriptor));
    close(descriptor);
    return image;
}

struct image *image_from_memory(struct image_cache *cache, const struct memory *memory,
                                uint64_t address)
{
    struct elf_file *file = elf_file_from_memory(memory, address);

    if (!file)
        return NULL;

    uint64_t identity = hash_bytes(1, file->bytes, file->size);
    struct image *image = map_get(&cache->by_identity, identity);
    if (!image)
        return add_image(cache, identity, file);
    elf_file_close(file);
    return image;
}
