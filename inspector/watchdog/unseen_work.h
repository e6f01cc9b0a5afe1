/* A thread that only sends and receives, or drives a device, looks as if it only ticks. */
#pragma once

#include "inspector/capture/proc/tree_poll.h"

/*
 * Moves each ticking thread's `worked_at` up to the last time that its process may have exchanged
 * data in such a way. Only the threads that have moved after `since` are considered.
 */
void credit_unseen_work(struct tree_poll *poll, int64_t since);
