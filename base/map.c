#include "base/map.h"

#include <string.h>

struct map_entry {
    uint64_t key;
    const void *value;
};

static uint64_t scramble(uint64_t word)
{
    word = (word ^ word >> 32) * 0x9e3779b97f4a7c15U;
    word = (word ^ word >> 29) * 0xbf58476d1ce4e5b9U;
    return word ^ word >> 32;
}

uint64_t hash_word(uint64_t seed, uint64_t word)
{
    return scramble(scramble(seed + 1) + word);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    uint64_t hash = hash_word(seed, size);

    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)bytes + at, sizeof word);
        else
            memcpy(&word, (const char *)bytes + at, size - at);
        hash = scramble(hash + word + 1);
    }
    return hash;
}

uint64_t hash_string(uint64_t seed, const char *text)
{
    return hash_bytes(seed, text, text ? strlen(text) : 0);
}

static struct map_entry *find_entry(const struct map *map, uint64_t key)
{
    size_t mask = map->capacity - 1;
    /* The top bits of the product depend on all of the key. The capacity is a power of two. */
    size_t at = key * 0x9e3779b97f4a7c15U >> __builtin_clzll(mask);

    while (map->entries[at].value && map->entries[at].key != key)
        at = (at + 1) & mask;
    return &map->entries[at];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->count ? (void *)find_entry(map, key)->value : NULL;
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;

    map->capacity = old.capacity ? 2 * old.capacity : 16;
    map->entries = arena_array(arena, map->capacity, struct map_entry);
    for (size_t i = 0; i < old.capacity; i++)
        if (old.entries[i].value)
            *find_entry(map, old.entries[i].key) = old.entries[i];
}

void map_put(struct arena *arena, struct map *map, uint64_t key, const void *value)
{
    if (3 * map->count >= 2 * map->capacity)
        grow(arena, map);

    struct map_entry *entry = find_entry(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){ key, value };
}
