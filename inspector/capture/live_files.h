/* The files of a live process, seen from its own root. */
#pragma once

#include <sys/types.h>

#include "unwind/space.h"

/* `tid` is any live thread of the process. */
struct target_files *live_files_create(pid_t tid);
/* For when that thread has exited. */
void live_files_set_thread(struct target_files *files, pid_t tid);
/* Accepts null. */
void live_files_destroy(struct target_files *files);
