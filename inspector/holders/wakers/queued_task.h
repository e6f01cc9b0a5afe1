/* What the tasks in a worker's queue would do, if the worker went back to its loop. */
#pragma once

#include "inspector/holders/wakers/wake_walk.h"

/* A worker that is inside a task, and the frame of the loop that called the task. */
struct worker_loop {
    const struct stack *stack;
    size_t frame;
};

struct queue_run {
    struct wake_list wakes; /* by the queued tasks */
    size_t frame;           /* of the loop */
    bool reached_queue;     /* it ran a task, or found none and would wait or return */
};

/* Whether it is beneath a loop that has called through a pointer, as a worker calls a task. */
bool may_be_in_task(const struct thread *thread);

/* Tries each frame as the loop. No wakes, unless one of them would end the thread's own wait. */
struct queue_run find_own_queue(struct wake_search *search, const struct thread *thread);

/* For another thread, busy or idle, whose `frame` is in the function of that loop. */
struct queue_run run_same_loop(struct wake_search *search, const struct thread *thread,
                               size_t frame, const struct worker_loop *loop);
