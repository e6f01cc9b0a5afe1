/* The table of all runtimes. inspector/model/runtime.h says what one is. */
#pragma once

#include "inspector/model/thread_stack.h"

/* Fills `process->runtimes`, unless it is still valid. Call it after each process_update. */
void find_runtimes(struct process *process);
