/*
 * What a ptrace stop does to a blocked system call. Half of the common ones fail with EINTR or
 * return a short count, so a call counts as harmless only if it is known to restart unchanged.
 */
#pragma once

#include "inspector/host.h"

bool stop_is_harmless(struct host *host, const struct process_snapshot *process,
                      const struct system_call *call);

/* Whether a stop can make the call return with part of its work done, which nothing can undo. */
bool stop_cuts_short(const struct system_call *call);

/* Whether a stop makes calls of this kind fail with EINTR although no signal came. */
bool stop_causes_eintr(enum call_kind kind);
