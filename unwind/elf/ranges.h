/* Address ranges, which may nest or overlap, indexed for look-up. A zeroed index is empty. */
#pragma once

#include <stdint.h>

#include "base/list.h"

struct range {
    uint64_t start, end;
    const void *item;
    uint64_t reach; /* the furthest end of this range and those before it */
};

struct ranges LIST_OF(struct range);

/* An empty range is left out. */
void ranges_add(struct arena *arena, struct ranges *ranges, uint64_t start, uint64_t end,
                const void *item);
/* Call it after adding and before finding. Ranges with one start keep their order. */
void ranges_sort(struct ranges *ranges);

/* How many ranges start at or below `address`. */
size_t ranges_rank(const struct ranges *ranges, uint64_t address);
/* Of the ranges that cover `address`, the last in order; or null. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
/* The one that covers `address` before `range`; or null. */
const struct range *ranges_find_next(const struct ranges *ranges, const struct range *range,
                                     uint64_t address);
