/* Folded stacks, the input of flame graph tools. */
#pragma once

#include <stdio.h>

#include "inspector/report/report.h"

/* One line: `root`, the frames from the outermost, and `count`. */
void folded_write_line(FILE *out, const char *root, const struct report_stack *stack, size_t count);
