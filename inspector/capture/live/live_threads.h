/* Keeps the snapshots of a live process's threads up to date, with the least disturbance. */
#pragma once

#include "inspector/capture/live/live.h"

/* Lists the threads, and adds to `ret` those that are new or have moved, with their /proc state. */
bool survey_threads(struct live_process *process, struct arena *arena,
                    struct live_thread_list *ret);

/* Reads the registers, call and stack of those threads: by a stop where that is harmless. */
void read_threads(struct live_process *process, const struct live_thread_list *threads,
                  const struct look_request *request);

/* Whether it has run code of its own since its snapshot. It may wait for our stop to wear off. */
bool thread_has_moved(struct live_process *process, struct live_thread *thread);
