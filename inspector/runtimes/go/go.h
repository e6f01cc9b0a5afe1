/* Go's runtime. records/ reads its structures; unwind/go/ reads the program's tables. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime go_runtime;
