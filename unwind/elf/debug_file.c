#include "unwind/elf/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "unwind/elf/debuginfod.h"
#include "unwind/files/files.h"

static const char default_directory[] = "/usr/lib/debug";

enum root { OUR_ROOT, TARGET_ROOT };

struct search {
    struct module *module;
    const struct build_id *id;
    const char *link; /* the name in .gnu_debuglink, or null */
    uint32_t checksum;
    struct elf_file *found;
    const char *mismatch; /* a file of the right name, from another build */
    const char *download_problem;
    const char *unanswered; /* a path whose file system did not answer */
};

static int open_in(const struct module *module, enum root root, const char *path)
{
    const struct target_files *files = module->space->source.files;

    return root == OUR_ROOT ? file_open_regular(path) : files->open_path(files->context, path);
}

static int directory_length(const struct module *module)
{
    const char *path = module_path(module), *slash = strrchr(path, '/');

    return slash ? (int)(slash - path) : 0;
}

static bool has_dwarf(const struct elf_file *file)
{
    return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool matches(const struct search *search, const struct elf_file *file)
{
    if (search->id->hex[0] && file->build_id.hex[0])
        return string_is(search->id->hex, file->build_id.hex);
    return search->link && libdeflate_crc32(0, file->bytes, file->size) == search->checksum;
}

static void consider(struct search *search, int descriptor, const char *path)
{
    struct elf_file *file = elf_file_open(descriptor);

    /* The stripped file itself can turn up under the name that it links to. */
    if (file && (has_dwarf(file) || elf_file_section(file, ".symtab") ||
                 elf_file_section(file, ".debug_str"))) {
        if (matches(search, file)) {
            search->found = file;
            return;
        }
        search->mismatch = arena_strdup(&search->module->image->arena, path);
    }
    elf_file_close(file);
}

PRINTF(3, 4) static void try_path(struct search *search, enum root root, const char *format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    if (search->found)
        return;
    va_start(arguments, format);
    size_t length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length >= sizeof path)
        return;
    int descriptor = open_in(search->module, root, path);
    if (descriptor < 0 && errno == ETIMEDOUT && !search->unanswered)
        search->unanswered = arena_strdup(&search->module->image->arena, path);
    consider(search, descriptor, path);
}

static void try_directory(struct search *search, enum root root, const char *directory, int length)
{
    const char *path = module_path(search->module), *id = search->id->hex;

    if (id[0])
        try_path(search, root, "%.*s/.build-id/%.2s/%s.debug", length, directory, id, id + 2);
    if (search->link) {
        try_path(search, root, "%.*s%.*s/%s", length, directory, directory_length(search->module),
                 path, search->link);
        try_path(search, root, "%.*s/%s", length, directory, search->link);
    }
    if (id[0] && search->id == &search->module->image->file->build_id) {
        try_path(search, root, "%.*s/%s.debug", length, directory, path_base_name(path));
        try_path(search, root, "%.*s/%s", length, directory, path_base_name(path));
    }
}

static void try_directories(struct search *search)
{
    const char *list = search->module->image->cache->options.directories;

    if (!list) {
        try_directory(search, TARGET_ROOT, default_directory, sizeof default_directory - 1);
        try_directory(search, OUR_ROOT, default_directory, sizeof default_directory - 1);
    }
    while (list && *list) {
        size_t length = strcspn(list, ":");
        if (length > 0)
            try_directory(search, OUR_ROOT, list, (int)length);
        list += length + (list[length] == ':');
    }
}

static void try_download(struct search *search)
{
    struct image_cache *cache = search->module->image->cache;

    if (search->found || !cache->options.debuginfod || !search->id->hex[0])
        return;
    if (!cache->debuginfod)
        cache->debuginfod = debuginfod_create();
    consider(search, debuginfod_fetch(cache->debuginfod, search->id, &search->download_problem),
             "the file from debuginfod");
}

static const char *describe_failure(const struct search *search)
{
    struct image *image = search->module->image;
    struct arena *arena = &image->arena;
    const char *directories = image->cache->options.directories;
    const char *text = "it has no build-id or debug link to find a debug file by";

    if (search->id->hex[0] || search->link)
        text = arena_printf(
            arena, "no debug file %s %s in %s%s", search->id->hex[0] ? "for build-id" : "named",
            search->id->hex[0] ? search->id->hex : search->link,
            directories ? directories : default_directory, search->link ? " or beside it" : "");
    if (search->mismatch)
        text = arena_printf(arena, "%s; %s is from another build", text, search->mismatch);
    if (search->unanswered)
        text = arena_printf(arena, "%s; the file system of %s does not answer", text,
                            search->unanswered);
    if (search->download_problem)
        text = arena_printf(arena, "%s; debuginfod: %s", text, search->download_problem);
    return text;
}

static void seek_debug_file(struct module *module)
{
    struct image *image = module->image;
    struct search search = { .module = module, .id = &image->file->build_id };
    const char *path = module_path(module);

    search.link = dwelf_elf_gnu_debuglink(image->file->elf, &search.checksum);
    try_directories(&search);
    if (search.link) {
        try_path(&search, TARGET_ROOT, "%.*s/%s", directory_length(module), path, search.link);
        try_path(&search, TARGET_ROOT, "%.*s/.debug/%s", directory_length(module), path,
                 search.link);
    }
    try_download(&search);
    image->debug_file = search.found;
    if (!search.found)
        image->missing_debug_file = describe_failure(&search);
}

struct elf_file *module_debug_file(struct module *module)
{
    struct image *image = module_image(module);

    if (!image)
        return NULL;
    if (!image->debug_file_sought) {
        image->debug_file_sought = true;
        if (!has_dwarf(image->file))
            seek_debug_file(module);
    }
    return image->debug_file ?: image->missing_debug_file ? NULL : image->file;
}

static struct elf_file *unpack_xz(const Elf_Data *packed)
{
    enum { MAX_SIZE = 256 << 20 };

    for (size_t capacity = 8 * packed->d_size + 4096; capacity <= MAX_SIZE; capacity *= 4) {
        uint64_t memory_limit = MAX_SIZE;
        size_t consumed = 0, size = 0;
        uint8_t *bytes = alloc_zeroed(1, capacity);
        lzma_ret result =
            lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &consumed,
                                      packed->d_size, bytes, &size, capacity);
        if (result == LZMA_OK)
            return elf_file_adopt(bytes, size);
        free(bytes);
        if (result != LZMA_BUF_ERROR)
            break;
    }
    return NULL;
}

struct elf_file *module_mini_file(struct module *module)
{
    struct image *image = module->image;
    const Elf_Data *packed = elf_file_section_data(image->file, ".gnu_debugdata");

    if (packed && !image->mini_file)
        image->mini_file = unpack_xz(packed);
    return image->mini_file;
}

struct elf_file *module_open_shared_debug_file(struct module *module, const char *name,
                                               const struct build_id *id)
{
    struct search search = { .module = module, .id = id };
    const char *directories = module->image->cache->options.directories;
    const char *below_default = strstr(name, ".dwz/");

    try_directories(&search);
    /* A relative name starts from where the debug file was installed, which we may not know. */
    for (const char *list = directories ?: default_directory; below_default && *list;) {
        size_t length = strcspn(list, ":");
        try_path(&search, OUR_ROOT, "%.*s/%s", (int)length, list, below_default);
        try_path(&search, TARGET_ROOT, "%s/%s", default_directory, below_default);
        list += length + (list[length] == ':');
    }
    if (name[0] == '/')
        try_path(&search, TARGET_ROOT, "%s", name);
    else
        try_path(&search, TARGET_ROOT, "%.*s/%s", directory_length(module), module_path(module),
                 name);
    try_download(&search);
    return search.found;
}

int module_open_split_file(struct module *module, const char *directory, const char *name)
{
    char recorded[PATH_MAX], beside[PATH_MAX];

    snprintf(recorded, sizeof recorded, "%s/%s", name[0] == '/' || !directory ? "" : directory,
             name);
    snprintf(beside, sizeof beside, "%.*s/%s", directory_length(module), module_path(module),
             path_base_name(name));

    int descriptor = open_in(module, TARGET_ROOT, recorded);
    if (descriptor < 0)
        descriptor = open_in(module, TARGET_ROOT, beside);
    return descriptor < 0 ? open_in(module, OUR_ROOT, recorded) : descriptor;
}
