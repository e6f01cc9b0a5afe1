/* Whether a task gets anywhere. Its runtime says when it has run; see struct task_facts. */
#pragma once

#include "inspector/model/scene.h"

/* Call it once for each look, after judge_progress of the process's threads. */
void judge_task_progress(struct thread *party, const struct look_time *when);
