/*
 * A task is a thread that a runtime schedules, such as a goroutine or an asyncio task. It is a
 * `struct thread` with `task` set, so waits, holders, stacks and findings serve both kinds. "Party"
 * means either.
 *
 * A parked task has a snapshot made from what its runtime says. A task that is on a kernel thread
 * shares that thread's snapshot, and takes its place as a party: the thread's wait, its progress
 * and the locks that record it as their owner all count as the task's.
 */
#pragma once

#include "inspector/model/scene.h"

/* What a runtime says of one task in one look. */
struct task_facts {
    int64_t id;       /* above 0, unique in the process, and the same in every look */
    const char *name; /* it is copied */
    uint64_t address; /* of the runtime's record, for the runtime's own use */
    pid_t tid;        /* of the thread that it is on, as we number them; or 0 */
    bool runnable;    /* it waits only for a thread to run on */
    bool housekeeping;
    bool needs_its_thread; /* it can act only if one thread, which is a party too, goes on */
    uint64_t digest;       /* of whatever changes when it runs: this is its progress */
    /* As saved by the call in which it parked. `pc` is 0 if it has no native stack. */
    uint64_t pc, sp, frame_pointer, link;
    const struct stack *stack; /* from those, if the runtime has unwound it already; or null */
};

struct task {
    struct task_facts facts;
    const struct runtime *runtime;
    struct thread *carrier;        /* the thread that it is on, or null */
    struct thread_snapshot parked; /* its snapshot while it is on none */
};

/* For the `list_tasks` hook. A repeated or invalid id is ignored, since the target is untrusted. */
void process_add_task(struct process *process, const struct runtime *runtime,
                      const struct task_facts *facts);

/* For that hook too: whether the previous look has this task's stack, and it has not run since. */
bool task_stack_is_known(const struct process *process, const struct task_facts *facts);

/* Asks the runtimes for tasks and managed frames, and sets `parties`. Call it once in each look. */
void process_update_parties(struct process *process);
void process_forget_tasks(struct process *process);

/* Has the runtimes say what their tasks wait for. The threads' waits must be known. */
void recognise_task_waits(struct process *process);
/* Gives each task the wait of the thread that it is on. Call it once the holders are known. */
void hand_waits_to_tasks(struct scene *scene);

/* Whether its runtimes, reading `fresh` memory, find the party as it was in this look. */
bool party_is_unchanged(const struct thread *party, const struct memory *fresh);
