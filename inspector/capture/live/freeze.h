/* Stops threads with ptrace, copies their registers and stacks, and lets them go. */
#pragma once

#include "inspector/capture/live/live.h"

/*
 * Stops those of `threads` whose plan says so. Afterwards each of them `was_stopped`, or has the
 * plan READ_IN_PLACE or PLAN_AGAIN. Unless `regardless`, one that has woken, blocked or changed its
 * call since it was `seen` is left alone. No thread is held when this returns.
 */
void freeze_threads(struct live_process *process, const struct live_thread_list *threads,
                    bool regardless);

/* Copies the stack above `sp` into the thread's buffer. */
void copy_stack(const struct live_process *process, struct live_thread *thread, uint64_t sp);

/* The call that a reading of the `syscall` file shows. */
void call_from_proc(const struct arch *arch, const struct task_call *seen, struct system_call *ret);
