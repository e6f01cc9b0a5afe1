/* What the fuzz targets share. Each fuzz_*.c defines the entry point, for libFuzzer or replay.c. */
#pragma once

#include "unwind/stack/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A target whose memory is one run of bytes, mapped twice: as code, and as a stack. */
enum { FAKE_CODE = 0x400000, FAKE_STACK = 0x7000000 };

struct fake_target {
    const uint8_t *bytes;
    size_t size;
    int file; /* what its code is mapped from; or -1 */
    struct memory memory;
    struct target_files files;
    struct image_cache *images;
    struct space *space;
};

void fake_target_init(struct fake_target *target, const struct arch *arch, const uint8_t *bytes,
                      size_t size, int file);
void fake_target_deinit(struct fake_target *target);

/* Unwinds from `pc`, and aborts unless the stack says how it ends and each frame what it is. */
void fake_target_unwind(const struct fake_target *target, const struct arch *arch, uint64_t pc,
                        bool stopped, struct frames *ret);
