#include "unwind/elf/libc_names.h"

#include "base/strings.h"

/* Before 2.34, glibc's files carry its version, as libc-2.27.so does. */
enum libc_part libc_part_named(const char *name)
{
    if (string_matches(name, "libc.so.6 libc-2.*.so libc.so libc.musl-*.so.1 ld-musl-*.so.1"))
        return LIBC_PART_MAIN;
    if (string_matches(name, "libpthread.so.0 libpthread-2.*.so"))
        return LIBC_PART_THREADS;
    if (string_matches(name, "ld-linux*.so.* ld-2.*.so"))
        return LIBC_PART_LOADER;
    return LIBC_PART_NONE;
}
