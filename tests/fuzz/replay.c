/*
 * Runs a fuzz target without libFuzzer: on each file given, then on a fixed series of damaged
 * copies of it.
 */
#include <stdio.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "base/map.h"
#include "inspector/capture/proc/procfs.h"
#include "tests/fuzz/fuzz.h"

enum { COPIES = 100, MOST_CHANGES = 16 };

static void run_damaged(const char *whole, size_t size, uint64_t copy)
{
    CLEANUP(free_pointer) uint8_t *bytes = memcpy(alloc_zeroed(1, size), whole, size);

    for (uint64_t change = 0; change < copy % MOST_CHANGES; change++) {
        uint64_t chance = hash_word(copy, change);
        bytes[(chance >> 8) % size] = (uint8_t)chance;
    }
    LLVMFuzzerTestOneInput(bytes, size);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        CLEANUP(arena_deinit) struct arena arena = { 0 };
        size_t size = 0;
        const char *whole = procfs_read_all(&arena, &size, "%s", argv[i]);
        printf("%s\n", argv[i]);
        fflush(stdout);
        if (!whole || !size)
            return EXIT_FAILURE;
        for (uint64_t copy = 0; copy < COPIES; copy++)
            run_damaged(whole, size, copy);
    }
    return argc > 1 ? EXIT_SUCCESS : EXIT_FAILURE;
}
