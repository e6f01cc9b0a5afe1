/* Which locks a Go function has taken on its way to where a frame is. */
#pragma once

#include "inspector/model/thread_view.h"

/* The address of the code with which the frame may have taken that lock and kept it; or 0. */
uint64_t go_find_acquire(const struct thread_view *view, const struct frame *frame, uint64_t lock,
                         bool reading, struct step_budget *budget);

/*
 * For a frame that waits to lock a Mutex: the code with which it has locked that very one before,
 * on every path, with no chance since then to pass it on; or 0.
 */
uint64_t go_find_relock(const struct thread_view *view, const struct frame *frame,
                        struct step_budget *budget);
