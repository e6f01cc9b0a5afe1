/* Finds the pools whose workers wait for tasks in their own queue. */
#pragma once

#include "inspector/holders/wakers/questions.h"

/* Calls resource_queue_behind for each such wait of the `sleepers`, and lists it in `queued`. */
void find_queued_tasks(struct process_search *search);
