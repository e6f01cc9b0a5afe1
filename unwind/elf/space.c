#include "unwind/elf/space.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "unwind/elf/module.h"

struct space *space_create(const struct space_source *source)
{
    struct space *space = alloc_zeroed(1, sizeof *space);

    space->source = *source;
    return space;
}

void space_destroy(struct space *space)
{
    if (!space)
        return;
    arena_deinit(&space->layout.arena);
    arena_deinit(&space->arena);
    free(space);
}

static bool is_of_file(const struct mapping *mapping)
{
    return mapping->path[0] == '/' || string_is(mapping->path, "[vdso]");
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
    return a->inode == b->inode && a->device == b->device &&
           (a->inode || string_is(a->path, b->path));
}

static void add_module(struct space *space, const struct mapping *code, uint64_t header,
                       bool is_copy)
{
    const uint64_t facts[] = { code->start, code->offset, code->device, code->inode };
    uint64_t identity = hash_bytes(0, facts, sizeof facts);
    struct module *module = map_get(&space->modules_by_identity, identity);

    if (!module) {
        module = arena_new(&space->arena, struct module);
        *module =
            (struct module){ .space = space, .code = *code, .header = header, .is_copy = is_copy };
        module->code.path = arena_strdup(&space->arena, code->path);
        map_put(&space->arena, &space->modules_by_identity, identity, module);
    }
    module->code.end = code->end;
    module->code.deleted = code->deleted;
    list_add(&space->layout.arena, &space->layout.modules, module);
}

/* Neighbouring segments can share a page of the file too, but they lie next to each other. */
static bool repeats_code(const struct mapping *code, const struct mapping *later)
{
    enum { LARGEST_PAGE = 65536 };

    return later->offset < code->offset + (code->end - code->start) &&
           later->start - code->end > LARGEST_PAGE;
}

/*
 * A module is known by its code: a sanitizer's symbolizer maps parts of the same files again, to
 * read them. Further code from later in the file belongs to the same module. Code that is
 * mapped a second time, as node does with V8's builtins, is a module of its own.
 */
static void find_modules(struct space *space)
{
    enum {
        LARGEST_PAGE = 64 << 10
    }; /* on aarch64; a core may come from another kernel than ours */
    const struct mapping *header = NULL, *code = NULL;
    const struct mapping *used_header = NULL;

    list_each(mapping, &space->layout.mappings) {
        if (!is_of_file(mapping))
            continue;
        if (code && (!same_file(code, mapping) || mapping->offset == 0 ||
                     (mapping->executable && repeats_code(code, mapping))))
            code = NULL;
        /* lld starts a small file's code in the page that holds its header. */
        bool shares_page = header && header->end == mapping->start && mapping->executable &&
                           !header->executable && same_file(header, mapping) &&
                           header->end - header->start <= LARGEST_PAGE;
        if (mapping->offset == 0 && !shares_page)
            header = mapping;
        if (!mapping->executable)
            continue;
        bool continues = code;
        code = mapping;
        if (continues)
            continue;
        bool has_header = header && same_file(header, code);
        add_module(space, code, has_header ? header->start : 0,
                   !has_header || header == used_header);
        if (has_header)
            used_header = header;
    }
}

void space_set_mappings(struct space *space, const struct mapping_list *mappings)
{
    struct space_layout fresh = { 0 };
    const char *path = "";

    fresh.mappings.items =
        arena_copy(&fresh.arena, mappings->items, mappings->count * sizeof *mappings->items);
    fresh.mappings.count = fresh.mappings.capacity = mappings->count;
    list_each(mapping, &fresh.mappings) {
        if (mapping->path[0] && !string_is(mapping->path, path))
            path = arena_strdup(&fresh.arena, mapping->path);
        mapping->path = mapping->path[0] ? path : "";
        if (mapping->executable)
            list_add(&fresh.arena, &fresh.executable, *mapping);
    }
    arena_deinit(&space->layout.arena);
    space->layout = fresh;
    find_modules(space);
}

const struct mapping_list *space_mappings(const struct space *space)
{
    return &space->layout.mappings;
}

static int compare_with_mapping(const void *key, const void *item)
{
    const struct mapping *mapping = item;
    uint64_t address = *(const uint64_t *)key;

    return address < mapping->start ? -1 : address >= mapping->end;
}

const struct mapping *mapping_at(const struct mapping_list *mappings, uint64_t address)
{
    if (!mappings->count)
        return NULL;
    return bsearch(&address, mappings->items, mappings->count, sizeof *mappings->items,
                   compare_with_mapping);
}

const struct mapping *space_mapping_at(const struct space *space, uint64_t address)
{
    return mapping_at(&space->layout.mappings, address);
}

/* Sets the bias and bounds from the segment that the module's code was mapped from. */
static bool place(struct module *module, const struct elf_file *file)
{
    const struct mapping *code = &module->code;
    const Elf64_Phdr *source = NULL;
    uint64_t start = UINT64_MAX, end = 0;

    for (size_t i = 0; i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        if (segment->p_vaddr < start)
            start = segment->p_vaddr;
        if (segment->p_vaddr + segment->p_memsz > end)
            end = segment->p_vaddr + segment->p_memsz;
        if (code->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < code->offset + (code->end - code->start) &&
            (!source || (segment->p_flags & ~source->p_flags & PF_X)))
            source = segment;
    }
    if (!source || file->header.e_machine != module->space->source.arch->elf_machine)
        return false;
    module->bias = code->start - code->offset - (source->p_vaddr - source->p_offset);
    module->start = module->is_copy ? code->start : start + module->bias;
    module->end = module->is_copy ? code->end : end + module->bias;
    return true;
}

struct image *module_image(struct module *module)
{
    const struct space_source *source = &module->space->source;
    struct image *image = NULL;

    if (module->loaded)
        return module->image;
    module->loaded = true;
    if (module->code.path[0] == '/')
        image = image_from_file(source->images,
                                source->files->open_mapped(source->files->context, &module->code));
    if (image && place(module, image->file))
        return module->image = image;
    image = module->header ? image_from_memory(source->images, source->memory, module->header) : 0;
    if (image && place(module, image->file))
        return module->image = image;
    module->bias = module->code.start - module->code.offset;
    return NULL;
}

static bool covers(struct module *module, const struct mapping *mapping, uint64_t address)
{
    if (is_of_file(mapping) && !same_file(mapping, &module->code))
        return false;
    return module_image(module) && address >= module->start && address < module->end;
}

/*
 * The kernel leaves the gap between a loader's code and data unmapped, and puts others there: on
 * aarch64, the vDSO. `nearest` is the module before the mapping, which is data or the .bss after
 * it.
 */
static struct module *module_across_gap(const struct space *space, size_t nearest,
                                        const struct mapping *mapping, uint64_t address)
{
    enum { MOST_IN_A_GAP = 16 };
    const struct mapping *data = is_of_file(mapping) ? mapping : mapping - 1;

    for (size_t back = 1; back <= nearest && back <= MOST_IN_A_GAP; back++) {
        struct module *module = space->layout.modules.items[nearest - back];
        if (same_file(data, &module->code) && covers(module, mapping, address))
            return module;
    }
    return NULL;
}

struct module *space_module_at(struct space *space, uint64_t address)
{
    const struct module_list *modules = &space->layout.modules;
    size_t low = 0, high = modules->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (modules->items[middle]->code.start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    struct module *below = low > 0 ? modules->items[low - 1] : NULL;
    if (below && address < below->code.end)
        return module_image(below) ? below : NULL;
    const struct mapping *mapping = space_mapping_at(space, address);
    if (!mapping)
        return NULL;
    if (below && covers(below, mapping, address))
        return below;
    if (low < modules->count && is_of_file(mapping) &&
        covers(modules->items[low], mapping, address))
        return modules->items[low];
    return below ? module_across_gap(space, low - 1, mapping, address) : NULL;
}

size_t space_module_count(struct space *space)
{
    return space->layout.modules.count;
}

struct module *space_module(struct space *space, size_t index)
{
    return space->layout.modules.items[index];
}

const char *module_path(const struct module *module)
{
    return module->code.path;
}

bool module_is_copy(const struct module *module)
{
    return module->is_copy;
}

bool module_is_go(struct module *module)
{
    return module_image(module) && module->image->is_go;
}

void module_bounds(struct module *module, uint64_t *start_ret, uint64_t *end_ret)
{
    bool known = module_image(module);

    *start_ret = known ? module->start : module->code.start;
    *end_ret = known ? module->end : module->code.end;
}
