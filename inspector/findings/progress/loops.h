/* Threads that keep running or waking, and yet get nowhere. This is evidence for leads only. */
#pragma once

#include "inspector/model/scene.h"

/* Call it once for each look. Takes the instructions that it runs on paper out of `budget`. */
void follow_loop(struct thread *thread, const struct look_time *when, struct step_budget *budget);

enum loop_evidence { LOOP_NONE, LOOP_SUSPECTED, LOOP_ESTABLISHED };

/* That it goes round `progress.loop.turn`, as it has since `progress.loop.since`. */
enum loop_evidence weigh_endless_loop(const struct thread *thread);
/* That it does nothing but read, and gets no data, since then too. */
enum loop_evidence weigh_empty_reads(const struct thread *thread);
