/* A core file as a source of snapshots. It holds one process. */
#pragma once

#include "inspector/capture/capture.h"
#include "inspector/capture/core/core_options.h"
#include "unwind/elf/elf_file.h"

/* Whether `path` is a regular file that starts as ELF files do. */
bool is_elf_file(const char *path);

/* Takes over `elf`, which is null if `path` did not parse. The strings must outlive the capture. */
struct error *core_capture_create(struct elf_file *elf, const char *path,
                                  const struct core_options *options, struct capture **ret,
                                  pid_t *pid_ret) MUST_CHECK;
