#include "unwind/elf/ranges.h"

#include "base/alloc.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

void ranges_add(struct arena *arena, struct ranges *ranges, uint64_t start, uint64_t end,
                const void *item)
{
    if (start < end)
        list_add(arena, ranges, (struct range){ start, end, item, 0 });
}

static void sort_by_digit(const struct range *from, struct range *to, size_t count, unsigned shift)
{
    size_t place[DIGITS + 1] = { 0 };

    for (size_t i = 0; i < count; i++)
        place[(from[i].start >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        place[digit] += place[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[place[(from[i].start >> shift) % DIGITS]++] = from[i];
}

/* A radix sort: every run sorts a symbol table or two, and the order of equals matters. */
void ranges_sort(struct ranges *ranges)
{
    CLEANUP(free_pointer) struct range *spare = alloc_zeroed(ranges->count + 1, sizeof *spare);
    struct range *from = ranges->items, *to = spare;
    uint64_t differing = 0, reach = 0;

    list_each(range, ranges)
        differing |= range->start ^ ranges->items[0].start;
    for (unsigned shift = 0; shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        struct range *sorted = to;
        sort_by_digit(from, sorted, ranges->count, shift);
        to = from;
        from = sorted;
    }
    for (size_t i = 0; i < ranges->count; i++) {
        reach = from[i].end > reach ? from[i].end : reach;
        ranges->items[i] = from[i];
        ranges->items[i].reach = reach;
    }
}

size_t ranges_rank(const struct ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct range *find_below(const struct ranges *ranges, size_t rank, uint64_t address)
{
    while (rank-- > 0 && ranges->items[rank].reach > address)
        if (ranges->items[rank].end > address)
            return &ranges->items[rank];
    return NULL;
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
    return find_below(ranges, ranges_rank(ranges, address), address);
}

const struct range *ranges_find_next(const struct ranges *ranges, const struct range *range,
                                     uint64_t address)
{
    return find_below(ranges, range - ranges->items, address);
}
