/* Whether the tree as a whole still works. Ticks and a runtime's helper threads do not count. */
#pragma once

#include "inspector/watchdog/watched_tree.h"

/* Whether nothing has worked for `--idle`. It may read threads in place, to tell the helpers. */
bool tree_is_idle(struct watched_tree *tree);

/*
 * Inspects every process, watching suspicions for `duration`, and fills in `still_for`, `activity`,
 * `timers_ran` and `latest_thread`. `elapsed` is the command's age.
 */
struct error *tree_inspect_activity(struct watched_tree *tree, int64_t elapsed, int64_t duration,
                                    struct report *report_ret, struct incident *ret) MUST_CHECK;
