/* The options that say how to inspect. The struct of each group is a `struct inspect_options`. */
#pragma once

#include "inspector/driver/inspect.h"
#include "ui/cli/options.h"

extern const struct option_row symbol_option_rows[]; /* --args, --debug-dir, --debuginfod */
extern const struct option_row stop_option_rows[];   /* --no-stop, --stop-all */

/* What holds before any option is read: a watch of 1 s, and HANGTRACE_DEBUG_DIR. */
struct inspect_options default_inspect_options(void);
