#include "base/list.h"

#include <string.h>

void *list_grow(struct arena *arena, const void *items, size_t count, size_t *capacity, size_t size)
{
    *capacity = count ? 2 * count : 1;
    void *larger = arena_alloc(arena, *capacity, size);

    return count ? memcpy(larger, items, count * size) : larger;
}

bool pid_list_has(const struct pid_list *list, pid_t id)
{
    list_each(item, list)
        if (*item == id)
            return true;
    return false;
}
