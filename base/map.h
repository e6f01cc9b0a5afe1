/*
 * A hash table from 64-bit keys to non-null pointers, in an arena. A zeroed map is empty.
 * Only the keys are compared: where a key is itself a hash, values that collide share one entry.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

/* Null if the key is absent. */
void *map_get(const struct map *map, uint64_t key);
/* Adds or replaces. */
void map_put(struct arena *arena, struct map *map, uint64_t key, const void *value);

/* Keys for compound values. Chain them by passing one result as the next `seed`. */
uint64_t hash_word(uint64_t seed, uint64_t word);
uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size);
/* Null counts as empty. */
uint64_t hash_string(uint64_t seed, const char *text);
