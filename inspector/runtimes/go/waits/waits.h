/* What goroutines wait for, and who would end that. These are hooks of `struct runtime`. */
#pragma once

#include "inspector/model/scene.h"

void go_recognise_task(struct thread *goroutine);
bool go_is_parked(struct process *process, uint64_t *signals_ret);
