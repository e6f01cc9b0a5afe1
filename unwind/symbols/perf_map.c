#include "unwind/symbols/perf_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"

/* Of a longer file, the end is read: it has the newest code. */
enum { MAX_SIZE = 256 << 20, MAX_NAME = 1024 };

struct perf_map {
    struct arena arena;
    off_t file_size;
    struct ranges names;
};

static void forget_names(void *object)
{
    struct perf_map *map = object;

    arena_deinit(&map->arena);
    *map = (struct perf_map){ 0 };
}

/* Each line is "START SIZE name", with both numbers in hex. */
static void parse(struct perf_map *map, char *text)
{
    for (char *line; (line = strsep(&text, "\r\n"));) {
        char *size_text, *name;
        uint64_t start = strtoull(line, &size_text, 16), size = strtoull(size_text, &name, 16);
        size_t blanks = strspn(name, " \t");
        if (name > size_text && blanks && name[blanks])
            ranges_add(&map->arena, &map->names, start, start + size, name + blanks);
    }
    ranges_sort(&map->names);
}

static void refresh(struct space *space)
{
    const struct target_files *files = space->source.files;
    char path[32];
    struct stat status;

    snprintf(path, sizeof path, "/tmp/perf-%d.map", space->source.inner_pid);
    CLEANUP(close_descriptor) int descriptor = files->open_path(files->context, path);
    if (descriptor < 0 || fstat(descriptor, &status) != 0 ||
        (space->perf_map && space->perf_map->file_size == status.st_size))
        return;
    if (!space->perf_map) {
        space->perf_map = arena_new(&space->arena, struct perf_map);
        arena_defer(&space->arena, forget_names, space->perf_map);
    }
    struct perf_map *map = space->perf_map;
    forget_names(map);
    map->file_size = status.st_size;

    off_t size = status.st_size < MAX_SIZE ? status.st_size : MAX_SIZE;
    char *text = arena_alloc(&map->arena, 1, size + 1);
    if (pread(descriptor, text, size, status.st_size - size) > 0)
        parse(map, size < status.st_size ? strchr(text, '\n') : text);
}

const char *perf_map_name(struct space *space, uint64_t address)
{
    const char *newest = NULL;

    if (!space->layout.perf_map_current)
        refresh(space);
    space->layout.perf_map_current = true;
    if (!space->perf_map)
        return NULL;

    /* Code is freed and its place used again, so the last line wins. */
    const struct ranges *names = &space->perf_map->names;
    for (const struct range *range = ranges_find(names, address); range;
         range = ranges_find_next(names, range, address))
        if (!newest || (const char *)range->item > newest)
            newest = range->item;
    return newest ? arena_strndup(&space->arena, newest, MAX_NAME) : NULL;
}
