/* A thread that is stuck in the kernel may hold the lock of its process's address space. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Whether the memory of the thread's process can be read now. A no takes two seconds. */
bool memory_answers(pid_t tid);
