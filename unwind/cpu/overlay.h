/*
 * What has been stored on paper, over the target's memory. An overlay never changes: a store gives
 * a new one, which shares most of the old. So a pointer is a copy, and null is the empty overlay.
 * Loads and stores take time in the logarithm of the number of words stored.
 */
#pragma once

#include "base/arena.h"
#include "unwind/cpu/memory.h"
#include "unwind/cpu/value.h"

struct overlay;

/* Up to 8 bytes. Those that were never stored come from `memory`, or are unknown if it is null. */
struct value overlay_load(const struct overlay *overlay, const struct memory *memory,
                          uint64_t address, unsigned size);
/* The overlay after a store. More than 8 bytes, which may be any number, become unknown. */
const struct overlay *overlay_store(const struct overlay *overlay, struct arena *arena,
                                    uint64_t address, uint64_t size, struct value value);
