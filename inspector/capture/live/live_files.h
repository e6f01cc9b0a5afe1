/* The files of a live process, seen from its own root. */
#pragma once

#include <sys/types.h>

#include "unwind/elf/space.h"

struct live_process;

/* `tid` is any live thread of the process. */
struct target_files *live_files_create(pid_t tid);
/* For when that thread has exited. */
void live_files_set_thread(struct target_files *files, pid_t tid);
/* From now on, a file that does not answer in time is added to the notes of `process`. */
void live_files_note_in(struct target_files *files, struct live_process *process);
/* Accepts null. */
void live_files_destroy(struct target_files *files);
