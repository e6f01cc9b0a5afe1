/*
 * A child process that touches files for us where that could block for ever. A thread would not do:
 * once a FUSE daemon has read a request, not even SIGKILL ends the wait for its answer
 * (request_wait_answer in fs/fuse/dev.c), and we could then never exit.
 */
#pragma once

#include <stdbool.h>

#include "unwind/files/files.h"

/* As file_open and file_identify, which call these when they cannot be sure not to block. */
int file_worker_open(const struct file_request *request);
bool file_worker_identify(const char *link, struct file_identity *ret);

/* These do the work, in whichever process. Each can block. */

/* An O_PATH descriptor, or -1. `resolve` has further flags for openat2, which is then required. */
int open_handle(int root, const char *path, uint64_t resolve);
/* Opens the file behind an O_PATH descriptor, if it is regular and `inode` is 0 or its own. */
int reopen_regular(int handle, uint64_t inode);
bool identify_handle(int handle, struct file_identity *ret);
