/* A program's symbols, unwind tables and DWARF: from its file, and rebuilt from memory. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "inspector/capture/cpus.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/symbols/symbol_table.h"
#include "unwind/symbols/symbols.h"
#include "unwind/variables/variables.h"

enum { MOST_SYMBOLS = 64 };

static void probe(const struct fake_target *target, uint64_t address, bool stopped)
{
    CLEANUP(frames_deinit) struct frames frames = { 0 };
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct argument_list arguments = { 0 };
    struct symbol symbol;
    uint64_t start, end;

    fake_target_unwind(target, arch_of_host(), address, stopped, &frames);
    frame_arguments(target->space, &target->memory, &frames, 0, &arena, &arguments);
    name_object_from_frames(target->space, &target->memory, &frames, FAKE_STACK + 64, &arena);
    name_global_object(target->space, address, &arena);
    read_object_fields(target->space, &target->memory, &frames, FAKE_STACK + 64, &arena);
    read_object_fields(target->space, &target->memory, &frames, address, &arena);
    space_import_at(target->space, address & -8, &symbol);
    space_function_bounds(target->space, address, &start, &end);
}

static void explore(const uint8_t *data, size_t size, int file)
{
    CLEANUP(fake_target_deinit) struct fake_target target;
    struct symbol symbol;

    fake_target_init(&target, arch_of_host(), data, size, file);

    struct module *module = space_module_at(target.space, FAKE_CODE);
    if (!module)
        return;
    module_find_symbol(module, "main", &symbol);
    probe(&target, module->bias + module->image->file->header.e_entry, false);

    const struct symbol_table *table = module_symbols(module);
    for (size_t i = 0; i < table->count && i < MOST_SYMBOLS; i++)
        if (symbol_is_defined(&table->symbols[i]))
            probe(&target,
                  module->bias + table->symbols[i].st_value + table->symbols[i].st_size / 2, i % 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(close_descriptor) int file = memfd_create("program", MFD_CLOEXEC);

    if (write(file, data, size) != (ssize_t)size)
        abort();
    explore(data, size, file);
    explore(data, size, -1);
    return 0;
}
