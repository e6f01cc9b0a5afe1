/* Inspects the process in a core file, with the same driver as a live one. */
#pragma once

#include "inspector/capture/core/core_capture.h"
#include "inspector/driver/inspect.h"

struct error *inspect_core(const char *path, const struct core_options *core_options,
                           const struct inspect_options *options, struct report *ret) MUST_CHECK;
