/*
 * From waits and progress to suspicions: who is stuck, why, and who is stuck behind them.
 * Throughout this folder, a `struct thread` may be a task.
 */
#pragma once

#include "inspector/findings/graph/suspicion.h"

/* Strongest first, in the scene's arena. Only those that touch a target count. */
struct suspicion_list find_suspicions(struct scene *scene, const struct look_time *when);
