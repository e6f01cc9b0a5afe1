/* Whether the tree as a whole still works. A runtime's helper threads do not count. */
#pragma once

#include "inspector/watchdog/look_budget.h"

/* Whether nothing has run for `--idle`. It may read threads in place, to tell the helpers. */
bool idle_is_reached(struct watch *watch);

/*
 * Inspects every process, watching suspicions for `duration`, and fills in `stood`, `activity` and
 * `latest_thread`. `elapsed` is the command's age.
 */
struct error *idle_inspect_tree(struct watch *watch, int64_t elapsed, int64_t duration,
                                struct report *report_ret, struct incident *ret) MUST_CHECK;
