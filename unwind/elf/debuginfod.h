/* Downloads debug files from the servers in DEBUGINFOD_URLS. */
#pragma once

#include "unwind/elf/elf_file.h"

/* Loads libdebuginfod only now: with curl behind it, that takes longer than a whole dump. */
struct debuginfod *debuginfod_create(void);
/* Accepts null. */
void debuginfod_destroy(struct debuginfod *debuginfod);

/* Gives a descriptor; or -1, and why in `problem_ret`. */
int debuginfod_fetch(struct debuginfod *debuginfod, const struct build_id *id,
                     const char **problem_ret);
