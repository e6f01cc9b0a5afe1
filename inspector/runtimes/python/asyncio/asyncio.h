/* asyncio's tasks: the hooks of the runtime; see model/runtime.h. */
#pragma once

#include "inspector/model/scene.h"

void asyncio_list_tasks(struct process *process);
bool asyncio_recognise_idle_loop(struct thread *thread);
void asyncio_recognise_task(struct thread *party);
bool asyncio_is_unchanged(const struct thread *party, const struct memory *fresh);
/* For any party; only a task gets some. */
void asyncio_list_holds(struct thread *party);
