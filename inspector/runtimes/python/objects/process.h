/* The interpreter of a process in the scene, as it is in this look. */
#pragma once

#include "inspector/model/scene.h"
#include "inspector/runtimes/python/objects/frames.h"

/* The entry in the table of runtimes, whose `state` is a struct python_process. */
extern const struct runtime python_runtime;

struct python_process {
    uint64_t runtime, type_type;
    int minor;          /* 0 for a version too old to tell */
    bool shares_module; /* it is linked into a program that has other code too */

    /* These last for one look. */
    struct arena arena;
    struct python_look *look;
    struct asyncio *asyncio; /* null if it has no tasks */
};

/* For the runtime's probe, once it knows that the module is CPython. */
void python_process_init(struct runtime_instance *instance);
/* Forgets what was read in the previous look. */
void python_begin_look(const struct process *process);

/* What a process has for one look. Null if it has no CPython, or one that we cannot read. */
struct python *process_python(const struct process *process);

/* Null if it has none. With several, it is the one that has frames. */
const struct python_thread *thread_python_state(const struct thread *thread);
/* The kernel thread with that pthread_t, among those that have a thread state; or null. */
struct thread *python_thread_of_ident(const struct process *process, uint64_t pthread);
/* Its threading.Thread, or 0. */
uint64_t python_thread_object(const struct process *process, const struct python_thread *state);

/* A thread's or an asyncio task's frames. Index i here is index i of its managed frames. */
struct python_frames party_python_frames(const struct thread *party);
/* Gives a task its frames for this look. `address` is that of its facts. */
void python_set_task_frames(const struct process *process, uint64_t address,
                            struct python_frames frames);
