#include "inspector/capture/core/core_space.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/strings.h"
#include "unwind/files/files.h"

enum { PAGE = 4096, MOST_NAMED = 5 };

struct place_on_disk {
    const char *root; /* null for our own */
    const char *path;
};

/* A file that the process had mapped. */
struct core_binary {
    const char *path;
    bool is_program;
    struct elf_file *dumped; /* its headers, as the core has them; or null */
    struct elf_file *found;  /* null if it is missing, or no ELF file */
    struct place_on_disk place;
    const char *mismatch;
};

static int open_place(struct place_on_disk place)
{
    return place.root ? file_open_under(place.root, place.path) : file_open_regular(place.path);
}

static const struct core_binary *binary_of(const struct core_space *space,
                                           const struct mapping *mapping)
{
    return mapping ? map_get(&space->by_inode, mapping->inode) : NULL;
}

/* Data may have changed since it was loaded, so only the core can tell it. */
static bool read_page(const struct core_space *space, uint64_t address, void *buffer, size_t size)
{
    enum core_content content = core_file_read(space->core, address, buffer, size);

    if (content == CORE_HAS)
        return true;

    const struct mapping *mapping = mapping_at(&space->mappings, address);
    const struct core_binary *binary = binary_of(space, mapping);
    if (!binary || !binary->found || mapping->writable ||
        (content == CORE_LOST && !mapping->executable))
        return false;

    uint64_t offset = mapping->offset + (address - mapping->start);
    return offset <= binary->found->size && size <= binary->found->size - offset &&
           memcpy(buffer, binary->found->bytes + offset, size);
}

static bool read_memory(void *context, uint64_t address, void *buffer, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN(size - done, PAGE - (address + done) % PAGE);
        if (!read_page(context, address + done, (char *)buffer + done, part))
            return false;
    }
    return true;
}

static int open_mapped(void *context, const struct mapping *mapping)
{
    const struct core_binary *binary = binary_of(context, mapping);

    return binary && binary->found ? open_place(binary->place) : -1;
}

static int open_path(void *context, const char *path)
{
    const struct core_space *space = context;

    return open_place((struct place_on_disk){ space->options.sysroot, path });
}

static bool same_build(const struct elf_file *dumped, const struct elf_file *file)
{
    size_t header = sizeof(Elf64_Ehdr);

    if (dumped->build_id.hex[0])
        return string_is(dumped->build_id.hex, file->build_id.hex);
    /* Go's linker puts the build-id in the first page, but in no segment of notes. */
    if (file->build_id.hex[0])
        return file->size >= dumped->size &&
               memcmp(dumped->bytes + header, file->bytes + header, dumped->size - header) == 0;
    return dumped->segment_count == file->segment_count && dumped->segment_count &&
           memcmp(dumped->segments, file->segments, file->segment_count * sizeof(Elf64_Phdr)) == 0;
}

static void try_place(struct core_space *space, struct core_binary *binary, const char *root,
                      const char *path)
{
    struct place_on_disk place = { root, path };
    struct elf_file *file = binary->found ? NULL : elf_file_open(open_place(place));

    if (!file)
        return;
    if (file->header.e_machine == space->core->arch->elf_machine &&
        (!binary->dumped || same_build(binary->dumped, file))) {
        binary->found = file;
        binary->place = place;
        return;
    }
    if (binary->dumped && !binary->mismatch)
        binary->mismatch = arena_printf(
            &space->arena, "%s%s is not used: its build-id is %s, and the dumped process's was %s",
            root ?: "", path, file->build_id.hex[0] ? file->build_id.hex : "missing",
            binary->dumped->build_id.hex[0] ? binary->dumped->build_id.hex : "missing");
    elf_file_close(file);
}

static void find_binary(struct core_space *space, struct core_binary *binary)
{
    const char *sysroot = space->options.sysroot, *path = binary->path;
    const char *name = path_base_name(path), *core = space->core_path;

    if (binary->is_program && space->options.program) {
        try_place(space, binary, NULL, space->options.program);
        return;
    }
    try_place(space, binary, sysroot, path);
    /* Elsewhere, only the dumped headers can show that a file is the right one. */
    if (!binary->dumped)
        return;
    if (sysroot) {
        try_place(space, binary, sysroot,
                  string_starts_with(path, "/usr/") ? path + strlen("/usr")
                                                    : arena_printf(&space->arena, "/usr%s", path));
        try_place(space, binary, sysroot, name - (name > path));
        try_place(space, binary, NULL, path);
    }
    try_place(
        space, binary, NULL,
        arena_printf(&space->arena, "%.*s%s", (int)(path_base_name(core) - core), core, name));
}

static struct core_binary *binary_for(struct core_space *space, struct mapping *mapping)
{
    mapping->inode = hash_string(mapping->deleted, mapping->path) | 1;

    struct core_binary *binary = map_get(&space->by_inode, mapping->inode);
    if (!binary) {
        binary = arena_new(&space->arena, struct core_binary);
        binary->path = mapping->path;
        map_put(&space->arena, &space->by_inode, mapping->inode, binary);
        list_add(&space->arena, &space->binaries, binary);
    }
    return binary;
}

/* After `ld.so PROGRAM` the entry point is the loader's, so --exe is matched by its build too. */
static void recognise_program(struct core_space *space)
{
    struct elf_file *given = elf_file_open(file_open_regular(space->options.program));
    const struct core_binary *match = NULL;

    list_each(binary, &space->binaries)
        if (given && (*binary)->dumped && same_build((*binary)->dumped, given) &&
            (!match || (*binary)->is_program))
            match = *binary;
    elf_file_close(given);
    if (match)
        list_each(binary, &space->binaries)
            (*binary)->is_program = *binary == match;
}

static void find_binaries(struct core_space *space)
{
    list_each(file, &space->core->files) {
        struct mapping *mapping = list_add(&space->arena, &space->mappings, *file);
        struct core_binary *binary = binary_for(space, mapping);
        uint8_t page[PAGE];
        binary->is_program |= space->core->entry >= file->start && space->core->entry < file->end;
        /* The first page has the headers and the build-id, and both kinds of dump keep it. */
        if (file->offset == 0 && !binary->dumped &&
            core_file_read(space->core, file->start, page, PAGE) == CORE_HAS)
            binary->dumped = elf_file_from_first_page(page, PAGE);
    }
    if (space->options.program)
        recognise_program(space);
    list_each(binary, &space->binaries)
        find_binary(space, *binary);
}

static void set_access(struct mapping *mapping, uint32_t flags)
{
    mapping->readable = flags & PF_R;
    mapping->writable = flags & PF_W;
    mapping->executable = flags & PF_X;
}

/* gcore writes no segment for a mapping that it leaves to the file. */
static uint32_t flags_in_file(const struct elf_file *file, const struct mapping *mapping)
{
    uint32_t flags = PF_R;

    for (size_t i = 0; file && i < file->segment_count; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && segment->p_offset + segment->p_filesz > mapping->offset &&
            segment->p_offset < mapping->offset + (mapping->end - mapping->start) &&
            segment->p_offset + PAGE > mapping->offset)
            flags |= segment->p_flags;
    }
    return flags & PF_X ? flags & ~PF_W : flags;
}

static int compare_starts(const void *a, const void *b)
{
    uint64_t first = ((const struct mapping *)a)->start,
             second = ((const struct mapping *)b)->start;

    return first < second ? -1 : first > second;
}

static void sort_mappings(struct mapping_list *mappings)
{
    size_t kept = 0;

    if (mappings->count)
        qsort(mappings->items, mappings->count, sizeof *mappings->items, compare_starts);
    list_each(mapping, mappings)
        if (!kept || mapping->start >= mappings->items[kept - 1].end)
            mappings->items[kept++] = *mapping;
    mappings->count = kept;
}

static void complete_mappings(struct core_space *space)
{
    const struct core_file *core = space->core;

    sort_mappings(&space->mappings);
    list_each(mapping, &space->mappings) {
        const struct range *segment = ranges_find(&core->segments, mapping->start);
        const struct core_binary *binary = binary_of(space, mapping);
        const struct elf_file *file = binary->found ?: binary->dumped;
        set_access(mapping, segment ? ((const Elf64_Phdr *)segment->item)->p_flags
                                    : flags_in_file(file, mapping));
        /* A core does not say. Assume that data files are shared, so no owner is called dead. */
        mapping->shared = !file && !binary->is_program && mapping->writable;
    }

    const struct mapping_list of_files = space->mappings;
    list_each(segment, &core->segments) {
        struct mapping mapping = { .start = segment->start,
                                   .end = segment->end,
                                   .path = segment->start == core->vdso ? "[vdso]" : "" };
        set_access(&mapping, ((const Elf64_Phdr *)segment->item)->p_flags);
        /* Leave out kernel addresses, which would widen the mask that is taken from these. */
        if (!mapping_at(&of_files, segment->start) && segment->start >> 63 == 0)
            list_add(&space->arena, &space->mappings, mapping);
    }
    sort_mappings(&space->mappings);
}

struct name_list {
    const char *text;
    size_t count;
};

static void add_name(struct arena *arena, struct name_list *names, const char *name)
{
    if (names->count++ < MOST_NAMED)
        names->text = names->text ? arena_printf(arena, "%s, %s", names->text, name) : name;
}

static void note_names(struct core_space *space, const struct name_list *names, const char *what,
                       const char *advice)
{
    const char *more = names->count > MOST_NAMED
                           ? arena_printf(&space->arena, " and %zu more", names->count - MOST_NAMED)
                           : "";

    if (names->count)
        list_add(&space->arena, &space->notes,
                 arena_printf(&space->arena, "%s %s%s: %s", what, names->text, more, advice));
}

static void write_notes(struct core_space *space)
{
    struct name_list missing = { 0 }, unchecked = { 0 };

    list_each(item, &space->binaries) {
        const struct core_binary *binary = *item;
        if (binary->found && !binary->dumped)
            add_name(&space->arena, &unchecked, binary->path);
        if (binary->found || !(binary->dumped || binary->is_program))
            continue;
        add_name(&space->arena, &missing, binary->path);
        if (binary->mismatch && missing.count <= MOST_NAMED)
            list_add(&space->arena, &space->notes, binary->mismatch);
    }
    note_names(space, &missing, "no matching file for",
               "stacks stop there, and waits may be missed; give --exe or --sysroot");
    note_names(space, &unchecked, "the core has no build-id for",
               "names and stacks are wrong if the files have changed since");
}

void core_space_init(struct core_space *space, const struct core_file *core, const char *core_path,
                     const struct core_options *options)
{
    *space = (struct core_space){
        .core = core,
        .core_path = core_path,
        .options = *options,
        .memory = { read_memory, space },
        .files = { .open_mapped = open_mapped, .open_path = open_path, .context = space },
    };
    find_binaries(space);
    complete_mappings(space);
    write_notes(space);
}

void core_space_deinit(struct core_space *space)
{
    list_each(binary, &space->binaries) {
        elf_file_close((*binary)->dumped);
        elf_file_close((*binary)->found);
    }
    arena_deinit(&space->arena);
}
