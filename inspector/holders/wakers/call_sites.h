/* What a frame's call looks like, without running anything. These tests are cheap. */
#pragma once

#include "inspector/model/scene.h"

/* Whether that frame has called the program's own code through a pointer. */
bool is_task_site(struct process *process, const struct stack *stack, size_t index);
/* Whether the frame's function can come to the same call again. */
bool may_be_in_loop(struct process *process, const struct stack_frame *frame);
