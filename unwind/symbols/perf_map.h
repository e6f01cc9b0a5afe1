/* Names for generated code, from the /tmp/perf-PID.map that a JIT compiler writes for perf. */
#pragma once

#include "unwind/elf/module.h"

/* Null if the file has no name for `address`. The result lives as long as the space. */
const char *perf_map_name(struct space *space, uint64_t address);
