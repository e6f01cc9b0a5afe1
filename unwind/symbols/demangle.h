/* From the names in symbol tables to the names in source code. */
#pragma once

#include "base/arena.h"

/* Drops a version or a compiler's suffix, and demangles C++ and Rust. May give `name` itself. */
const char *demangle(struct arena *arena, const char *name);
