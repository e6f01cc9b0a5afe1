/* Questions about the frames on a thread's stack. Frame 0 is the innermost. */
#pragma once

#include "inspector/model/scene.h"

/*
 * How many of the innermost frames to search for a function. Use the least that reaches it: a
 * function further out may be waiting for something else, through code that it has called.
 */
enum {
    DEPTH_DIRECT = 1,      /* the function makes the system call itself */
    DEPTH_ONE_HELPER = 2,  /* it may do so through one other, such as syscall() */
    DEPTH_TWO_HELPERS = 3, /* such as a futex wrapper, which calls syscall() */
    DEPTH_THREE_HELPERS = 4,
    /* Any wait's own code. glibc's sem_wait has a slow path, a wait and futex wrappers inside it.
     */
    WAIT_DEPTH = 6,
    /* What the thread is in the middle of. The limit only bounds the cost of a deep recursion. */
    SITUATION_DEPTH = 128,
};

/*
 * The innermost of the thread's first `depth` frames whose function fits `patterns`, or NO_FRAME.
 * `patterns` must be a literal; see stack_find.
 */
int thread_find_frame(const struct thread *thread, size_t depth, const char *patterns);

static inline bool thread_has_frame(const struct thread *thread, size_t depth, const char *patterns)
{
    return thread_find_frame(thread, depth, patterns) != NO_FRAME;
}

/* Each gives null if it is unknown, or there is no such frame. */
const char *thread_function(const struct thread *thread, size_t index);
struct module *thread_module(const struct thread *thread, size_t index);
