/* Library code that is compiled into the user's own module. */
#pragma once

#include "unwind/dwarf/source.h"

/* A runtime that is linked into the program is known by its source files, or else by its names. */
bool is_linked_in_library(const struct source_frame *source);
