/* From a code address to functions, files and lines. */
#pragma once

#include "unwind/elf/space.h"

struct source_frame {
    const char *function; /* qualified and demangled; null if unknown */
    const char *file;     /* null if unknown */
    const char *language; /* "go", as a literal; null for any other */
    int line;
    bool inlined; /* into the next one */
};

struct code_location {
    const char *module; /* null for code in no file */
    uint64_t bias;
    const char *unnamed_reason;        /* why the last of `frames` has no function, or null */
    const struct source_frame *frames; /* innermost first; there is always one */
    size_t count;
};

/* Resolves each address once. The result lives as long as the space. */
const struct code_location *space_locate(struct space *space, uint64_t address);
