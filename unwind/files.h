/* Opening and mapping files that the target chose, and may swap or cut short at any time. */
#pragma once

#include <stddef.h>

/* Gives -1 for anything else: merely opening a FIFO can block, and a device can act on it. */
int file_open_regular(const char *path);
/* The same, with `path` and its symbolic links resolved as if `root` were the root. */
int file_open_under(const char *root, const char *path);

/*
 * Maps a private, writable copy of a whole file, for munmap to release; or gives null. If the file
 * is later truncated, what it lost reads as zeros.
 */
void *file_map(int descriptor, size_t *size_ret);
