/* Python's locks and other waits: the hooks of the runtime; see model/runtime.h. */
#pragma once

#include "inspector/model/scene.h"

bool python_recognise_futex(struct thread *thread, const struct futex_wait *futex);
/* For a waiter whose timeout has just run out. On a busy machine it waits there long for a CPU. */
bool recognise_woken_gil_waiter(struct thread *thread);

/* Makes a holder of the thread that runs a concurrent Future's task, or of each that could. */
void add_future_runners(struct resource *resource, uint64_t future);

bool catches_own_signals(const struct process *process);

void python_list_holds(struct thread *party);
bool python_name_object(const struct thread *party, uint64_t object, const char **ret);
