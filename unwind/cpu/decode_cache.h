/*
 * Decoded instructions for all processes. Those that run the same code have it at addresses of
 * their own, which differ by whole pages.
 */
#pragma once

#include "base/map.h"
#include "unwind/cpu/arch.h"

/* A zeroed one is ready; deinit its arena. */
struct decode_cache {
    struct arena arena;
    struct map by_bytes;
};

/*
 * Decodes `size` bytes that are at `address`. The result is in `arena` or in the cache, which may
 * be null. Its length is 0 if they are no instruction.
 */
const struct instruction *decode_cached(struct decode_cache *cache, const struct arch *arch,
                                        const uint8_t *bytes, size_t size, uint64_t address,
                                        struct arena *arena);
