#include "unwind/dwarf/source.h"

#include <dwarf.h>

#include "unwind/dwarf/debug_info.h"
#include "unwind/dwarf/die.h"
#include "unwind/go/go_code.h"
#include "unwind/symbols/perf_map.h"
#include "unwind/symbols/symbols.h"

struct source_frame_list LIST_OF(struct source_frame);

static const char *full_path(struct arena *arena, Dwarf_Die *unit, const char *file)
{
    const char *directory = die_own_string(unit, DW_AT_comp_dir);

    if (!file || file[0] == '/' || !directory || directory[0] != '/')
        return file;
    return arena_printf(arena, "%s/%s", directory, file);
}

static struct source_frame line_at(struct arena *arena, Dwarf_Die *unit, uint64_t address)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    struct source_frame frame = { 0 };

    if (line && dwarf_lineno(line, &frame.line) == 0)
        frame.file = full_path(arena, unit, dwarf_linesrc(line, NULL, NULL));
    return frame;
}

static struct source_frame call_site(struct arena *arena, Dwarf_Die *unit, Dwarf_Die *call)
{
    struct source_frame frame = { 0 };
    Dwarf_Files *files;
    Dwarf_Word number;

    if (die_number(call, DW_AT_call_line, &number))
        frame.line = (int)number;
    if (die_number(call, DW_AT_call_file, &number) && dwarf_getsrcfiles(unit, &files, NULL) == 0)
        frame.file = full_path(arena, unit, dwarf_filesrc(files, number, NULL, NULL));
    return frame;
}

/* Adds the inlined calls, and gives the frame of the function that they were inlined into. */
static struct source_frame add_inlined_calls(struct arena *arena, struct scopes *scopes,
                                             uint64_t address, struct source_frame_list *frames)
{
    struct source_frame frame = line_at(arena, &scopes->unit, address);

    for (size_t i = scopes->count; i-- > 1;) {
        Dwarf_Die *scope = &scopes->items[i];
        if (dwarf_tag(scope) != DW_TAG_inlined_subroutine)
            continue;
        frame.function = die_function_name(arena, scope) ?: "(inlined function)";
        frame.inlined = true;
        list_add(arena, frames, frame);
        frame = call_site(arena, &scopes->unit, scope);
    }
    return frame;
}

static const char *why_unnamed(const struct module *module)
{
    struct image *image = module->image;
    const char *cause = "stripped";

    if (image->symbols.count && !image->mini_file)
        return "no symbol covers this address";
    if (module_path(module)[0] != '/')
        return "the kernel's vDSO names only its entry points";
    if (image->from_memory)
        cause = module->code.deleted ? "file deleted or replaced" : "file missing or unreadable";
    if (!image->missing_debug_file)
        return cause;
    return arena_printf(&image->arena, "%s; %s", cause, image->missing_debug_file);
}

/* Empty unless the code is Go's. */
static struct source_frame_list go_frames(struct module *module, uint64_t address)
{
    struct source_frame_list frames = { 0 };
    const struct go_call *calls;
    size_t count = go_calls_at(module->space, address + module->bias, &calls);

    for (size_t i = 0; i < count; i++)
        list_add(&module->image->arena, &frames,
                 (struct source_frame){ .function = calls[i].function,
                                        .file = calls[i].file,
                                        .language = "go",
                                        .line = calls[i].line,
                                        .inlined = i + 1 < count });
    return frames;
}

static struct source_frame_list native_frames(struct module *module, uint64_t address)
{
    struct image *image = module->image;
    struct source_frame_list frames = { 0 };
    struct source_frame frame = { 0 };
    struct scopes scopes;
    struct symbol symbol;

    if (module_scopes_at(module, address, &scopes))
        frame = add_inlined_calls(&image->arena, &scopes, address, &frames);
    /* The symbol is the name that callers use, and the same with or without a debug file. */
    if (space_symbol_at(module->space, address + module->bias, &symbol) && symbol.name[0])
        frame.function = symbol.name;
    else if (scopes.count)
        frame.function = die_function_name(&image->arena, &scopes.items[0]);
    list_add(&image->arena, &frames, frame);
    return frames;
}

/* The part that every process shares: all but the module's path and bias. */
static const struct code_location *locate_in_image(struct module *module, uint64_t address)
{
    struct image *image = module->image;
    struct code_location *location = map_get(&image->locations, address);

    if (location)
        return location;

    struct source_frame_list frames = go_frames(module, address);
    if (!frames.count)
        frames = native_frames(module, address);
    location = arena_new(&image->arena, struct code_location);
    location->frames = frames.items;
    location->count = frames.count;
    location->unnamed_reason = frames.items[frames.count - 1].function ? NULL : why_unnamed(module);
    map_put(&image->arena, &image->locations, address, location);
    return location;
}

static const struct code_location *locate_in_module(struct module *module, uint64_t address)
{
    struct arena *arena = &module->space->arena;
    struct code_location *location = map_get(&module->locations, address);

    if (!location) {
        location =
            arena_copy(arena, locate_in_image(module, address - module->bias), sizeof *location);
        location->module = module_path(module);
        location->bias = module->bias;
        map_put(arena, &module->locations, address, location);
    }
    return location;
}

static const struct code_location *locate_elsewhere(struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(space, address);
    struct code_location *location = arena_new(&space->arena, struct code_location);
    struct source_frame *frame = arena_new(&space->arena, struct source_frame);

    *location = (struct code_location){ .frames = frame, .count = 1 };
    frame->function = mapping ? perf_map_name(space, address) : NULL;
    if (frame->function)
        return location;
    if (!mapping) {
        location->unnamed_reason = "nothing is mapped at this address";
    } else if (mapping->path[0] == '/' && !mapping->shared) {
        location->module = arena_strdup(&space->arena, mapping->path);
        location->bias = mapping->start - mapping->offset;
        location->unnamed_reason =
            "file missing, unreadable or not ELF; the offset is into the file";
    } else {
        location->unnamed_reason =
            arena_printf(&space->arena, "anonymous or JIT code, with no name in /tmp/perf-%d.map",
                         space->source.inner_pid);
    }
    return location;
}

const struct code_location *space_locate(struct space *space, uint64_t address)
{
    struct space_layout *layout = &space->layout;
    const struct code_location *location = map_get(&layout->locations, address);

    if (!location) {
        struct module *module = space_module_at(space, address);
        location = module ? locate_in_module(module, address) : locate_elsewhere(space, address);
        map_put(&layout->arena, &layout->locations, address, location);
    }
    return location;
}
