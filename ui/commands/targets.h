/* The operands and options that choose processes, for `dump` and `sample`. */
#pragma once

#include "inspector/capture/proc/selection.h"
#include "ui/cli/options.h"

struct target_settings {
    bool tree, all;
    struct process_selection selection;
};

extern const struct option_row target_option_rows[]; /* --tree, --name, --cgroup, --all */

/* Appends the operands' ids and the selected processes. The inspector adds those of `tree`. */
struct error *find_targets(const struct target_settings *settings, struct operands operands,
                           struct arena *arena, struct pid_list *ret) MUST_CHECK;
