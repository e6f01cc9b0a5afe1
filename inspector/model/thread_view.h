/* A thread as it was at the moment of the snapshot: its frames with their registers, and memory. */
#pragma once

#include "inspector/model/scene.h"

/*
 * Registers are too large to keep for every frame of every thread, so a view is made when needed.
 * Any number may exist at once. Each is valid until its process is next updated.
 */
struct thread_view {
    struct process *process;
    struct memory memory; /* see thread_memory */
    struct frames frames; /* empty if the registers or the process's code could not be read */
};

/* The process's memory, except that the top of this thread's stack comes from the saved copy. */
struct memory thread_memory(const struct thread *thread);

/* Unwinds the thread. The caller owns the result: declare it with CLEANUP(thread_view_deinit). */
struct thread_view view_thread(const struct thread *thread);
/*
 * The same for a stack that no thread is on, such as a parked goroutine's. Only the pc and the
 * stack pointer need be known.
 */
struct thread_view view_saved_stack(struct process *process, const struct registers *registers);
void thread_view_deinit(struct thread_view *view);
