/* The text of /proc/PID/maps, and the modules that are found in it. */
#include <stdlib.h>

#include "inspector/capture/cpus.h"
#include "inspector/capture/proc/procfs.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    CLEANUP(fake_target_deinit) struct fake_target target;
    struct mapping_list mappings = { 0 };

    procfs_parse_mappings(&arena, arena_strndup(&arena, (const char *)data, size), &mappings);
    fake_target_init(&target, arch_of_host(), data, size, -1);
    space_set_mappings(target.space, &mappings);
    list_each(mapping, &mappings) {
        const struct mapping *found = space_mapping_at(target.space, mapping->end - 1);
        if (!found || found->start != mapping->start)
            abort();
        space_module_at(target.space, mapping->start);
    }
    return 0;
}
