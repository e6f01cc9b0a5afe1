#include "unwind/variables.h"

#include <inttypes.h>

#include "unwind/symbols.h"

void frame_arguments(struct space *space, const struct frames *frames, size_t index,
                     struct arena *arena, struct argument_list *ret)
{
    (void)space, (void)frames, (void)index, (void)arena, (void)ret;
}

const char *name_global_object(struct space *space, uint64_t address, struct arena *arena)
{
    struct symbol symbol;

    if (!space_symbol_at(space, address, &symbol))
        return NULL;
    return address == symbol.address
               ? arena_strdup(arena, symbol.name)
               : arena_printf(arena, "%s+%" PRIu64, symbol.name, address - symbol.address);
}

const char *name_object_from_frames(struct space *space, const struct frames *frames,
                                    uint64_t address, struct arena *arena)
{
    (void)space, (void)frames, (void)address, (void)arena;
    return NULL;
}
