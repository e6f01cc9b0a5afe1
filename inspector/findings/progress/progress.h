/*
 * Whether a thread gets anywhere, judged over a series of looks. Hung processes still tick, and
 * healthy ones look stuck in any one instant.
 */
#pragma once

#include "inspector/model/progress_state.h"

struct thread;

/* Call it once for each look, when the thread's wait is known. */
void judge_progress(struct thread *thread, const struct look_time *when);

/* Whether it runs, but has not yet been seen often enough to tell work from a spin. */
bool lacks_samples(const struct thread *thread);

/* Whether it has used a real share of a CPU during this inspection. */
bool is_busy(const struct thread *thread, const struct look_time *when);
