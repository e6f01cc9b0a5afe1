/* Reads threads that /proc calls running, which may be deep in a system call. */
#pragma once

#include "inspector/capture/live/live.h"

/*
 * Takes those of `threads` whose plan is READ_AS_RUNNER, and waits a bounded time for them. Each
 * ends with the plan PLAN_AGAIN if it has blocked, and otherwise READ_NO_MORE. One is stopped only
 * where perf is refused.
 */
void read_runners(struct live_process *process, const struct live_thread_list *threads);

/* Leaves the thread as running with no registers or stack, for the reason in the static `note`. */
void give_up_on_runner(struct live_thread *thread, const char *note);
