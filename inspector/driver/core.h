/* Inspects the process in a core file, with the same driver as a live one. */
#pragma once

#include "inspector/driver/inspect.h"

struct core_options {
    const char *program; /* in place of the path that the core records; or null */
    const char *sysroot; /* a copy of the root that the process ran under; or null */
};

/* Whether `path` is a regular file that starts as ELF files do. */
bool is_elf_file(const char *path);

struct error *inspect_core(const char *path, const struct core_options *core_options,
                           const struct inspect_options *options, struct report *ret) MUST_CHECK;
