/* The extents of functions, from .eh_frame. libdw gives only the extent of one row of rules. */
#pragma once

#include "unwind/elf/image.h"

/* In the file's addresses. */
bool image_function_bounds(struct image *image, uint64_t address, uint64_t *start_ret,
                           uint64_t *end_ret);
