/*
 * Opening and mapping files that the target chose, and may swap or cut short at any time. Their
 * file system may be dead, so every access has a deadline. These are for the main thread only.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct file_request {
    const char *root; /* `path` and its symbolic links are resolved below this; null for ours */
    const char *path;
    bool is_proc_link; /* `path` is one of /proc's links to an open file, such as /proc/PID/exe */
    bool local_only;   /* fail rather than copy */
    uint64_t inode;    /* that the file must have; or 0 */
};

/*
 * Opens a regular file for reading: merely opening a FIFO can block, and a device can act on it.
 * For a file that is not local (see mounts.h), the descriptor is of a copy in memory. Gives -1 with
 * errno set, which is ETIMEDOUT if the file system did not answer and EFBIG if it is too large to
 * copy.
 */
int file_open(const struct file_request *request);
/* Short forms of that. */
int file_open_regular(const char *path);
int file_open_under(const char *root, const char *path);

/* For a file that the user named, such as a core: it is never copied, and there is no deadline. */
int file_open_argument(const char *path);

struct file_identity {
    uint64_t device, inode;
    int64_t size;
    mode_t mode;
};

/* What a link in /proc/PID/fd leads to. `text` is what readlink gave. False with errno set. */
bool file_identify(const char *link, const char *text, struct file_identity *ret);

/* Whether it is a child that these functions started for themselves, and so no part of a job. */
bool is_file_worker(pid_t pid);

/*
 * Maps a private, writable copy of a whole file, for munmap to release; or gives null. If the file
 * is later truncated, what it lost reads as zeros.
 */
void *file_map(int descriptor, size_t *size_ret);
