/* The runtimes of ThreadSanitizer, AddressSanitizer, MemorySanitizer and LeakSanitizer. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime sanitizer_runtime;
