/* Go's runtime. Goroutines are not read, and the report says so. */
#pragma once

#include "inspector/model/runtime.h"

extern const struct runtime go_runtime;
