/* The processes under inspection, with what the analysis has worked out about them. */
#pragma once

#include "base/map.h"
#include "inspector/capture/host.h"
#include "inspector/capture/snapshot.h"
#include "inspector/model/holder.h"
#include "inspector/model/managed_stack.h"
#include "inspector/model/progress_state.h"
#include "inspector/model/runtime.h"
#include "inspector/model/stack.h"
#include "inspector/report/report.h"
#include "unwind/cpu/emulator.h"
#include "unwind/stack/unwind.h"

struct thread_list LIST_OF(struct thread *);

/* Who could end a wait, as far as the analysis has found. */
struct resource_analysis {
    struct holder_list holders, candidates;
    struct holder_list wakers; /* who would end a wait that has no owner; see docs/wakers.md */
    const char *holder_note;   /* why no holder is named, or who else might end the wait */
    bool needs_all;            /* every holder must act; otherwise any one will do */
    bool unknown_party;        /* someone whom we cannot name might end the wait */
    bool awaits_reply;         /* but it only asks, and the holders have not read its request */
    bool also_itself;          /* so might any other thread of the waiter's process */
    bool may_change;           /* the holders come from readings that no counter vouches for */
    bool lost_in_fork;         /* the holder stayed behind in the parent */
    bool holder_doubted; /* the candidates would be holders, if a running thread were ruled out */
    struct child_list interrupters; /* the exit of any of these ends the wait too */

    struct thread_list queued_behind; /* see resource_queue_behind */
    bool wakers_doubted;              /* others are likely, so a starved pool is only a lead */
    bool never_idle; /* it is a result, or room in a queue: no worker waits so for work */

    /* A finding stands only if this word is the same after the analysis. */
    struct witness {
        uint64_t address, value;
        unsigned size;
    } witness;
};

/* What one or more threads wait for. It lasts for one look. */
struct resource {
    enum wait_kind kind;
    uint64_t address;        /* 0 if it is not in memory */
    struct process *process; /* of the first waiter */
    struct thread_list waiters;

    /* For the report only; see struct report_wait. */
    const char *name, *description, *detail, *hint;
    const char *noun; /* goes before a variable's name: "mutex" */

    bool plain_mutex;    /* a thread that does not own it can unlock it */
    bool reads_input;    /* it is a normal thing to wait for, for any length of time */
    bool serves_clients; /* the input is new work: a connection, or an event loop's next event */
    bool awaits_client;  /* the input comes from a connection that it has accepted */
    bool timeout_unseen; /* its waiters count as timed only because the host will not tell */
    const char *fifo;    /* the path by which any process could become its other end */
    const struct descriptor *socket;  /* that the input comes from, or the first of several */
    const struct kernel_wait *kernel; /* if its waiters are in state D or in a FUSE request */
    struct LIST_OF(int) eventfds;     /* among the descriptors of a poll */
    /* For the lock of a runtime's own stream: the frames between libc and the method that reads. */
    unsigned stream_helpers;

    const struct ownerless_lock *ownerless; /* if its holders are to be inferred */
    /* Runs once all waiters are known: before the inference, and after it. */
    void (*prepare)(struct resource *resource);
    void (*conclude)(struct resource *resource);

    struct resource_analysis analysis;

    size_t index; /* see scene_assign_indexes */
};

/* See findings/leads/purpose.h. */
enum wait_purpose {
    PURPOSE_UNKNOWN,
    AWAITS_RESULT, /* of something that it has asked for: a future, a latch, a reply */
    AWAITS_WORK,   /* or the order to stop; it may do so for any length of time */
};

struct wait {
    struct resource *resource; /* null if the thread waits for nothing */
    uint64_t tried_word;       /* what its loop tries to write atomically, lock or not; or 0 */
    enum wait_purpose purpose; /* a runtime that knows may say */
    bool timed;
    bool polling;       /* it keeps waking or running, and yet it waits */
    bool runs_handlers; /* its runtime lets a signal handler end even a wait for a lock */
};

/* A kernel thread, or a task; see tasks.h. */
struct thread {
    struct thread_snapshot *snapshot;
    struct process *process;
    pid_t tid;              /* for a task, that of the thread that it is on, or 0 */
    struct task *task;      /* null for a kernel thread */
    struct thread *carried; /* the task that is on this thread, or null */
    unsigned reading;       /* of the snapshot, when `stack` was made */
    const struct stack *stack;
    const struct managed_stack *managed; /* null if it has no managed frames */
    bool managed_known;                  /* `managed` is as fresh as `stack` */
    struct hold_list holds;              /* in the scene's arena, for one look */
    struct string_list kernel_frames;    /* read only for a report, whose arena has them */
    struct wait wait;
    bool helper; /* a runtime's own, whose ticking is no progress */
    struct progress progress;
    size_t index; /* see scene_assign_indexes */
};

struct process {
    struct scene *scene;
    struct process_snapshot *snapshot;
    bool target;
    bool requested;          /* by its id, and not as a descendant */
    bool thorough;           /* its crowds are stopped too, since a holder may hide in one */
    bool awaited;            /* by a target, directly or not */
    const struct arch *arch; /* null if its code cannot be read; then so is `space` */
    struct space *space;
    struct memory memory; /* the snapshot's; for a thread's stack, use thread_memory */
    struct code_reader code;
    struct map callees; /* the holder walk's knowledge of functions */
    struct arena callees_arena;
    struct runtime_set runtimes;
    struct stack_table stacks;
    unsigned program_reading, mappings_reading;
    uint64_t code_digest; /* of the mappings that `code`, `callees` and `stacks` are for */

    struct arena threads_arena;
    struct thread_list threads; /* by rising tid */
    struct map by_tid, by_inner_tid;
    struct wake_memo *wake_memo; /* what the pending-wake walk found in earlier looks, or null */

    struct arena tasks_arena;
    struct thread_list tasks;
    struct map by_task_id;
    struct map earlier_tasks;   /* those of the previous look, while the runtimes list them anew */
    struct thread_list parties; /* the threads that carry no task, and then the tasks */
    size_t index;               /* see scene_assign_indexes */
};

struct scene {
    struct host *host; /* null for a core file */
    struct image_cache *images;
    struct decode_cache instructions;
    struct arena processes_arena;
    struct LIST_OF(struct process *) processes;
    struct map by_pid;
    struct map ordinary_code; /* mapped files with no runtime, which no other process need open */

    struct arena graphs_arena; /* for one pass of findings/; with many tasks, each graph is large */

    /* These last for one look. */
    struct arena arena;
    struct LIST_OF(struct resource *) resources;
    struct map resources_by_key;
    struct map named_locks;                  /* see find_named_lock */
    size_t party_count;                      /* see scene_assign_indexes */
    struct map lock_words;                   /* that have proved to be hand-made locks */
    struct map children;                     /* see process_children */
    struct map no_lock_stacks;               /* stacks whose word has proved to be no lock */
    struct step_budget handmade_lock_budget; /* for uses_word_as_lock */
    struct step_budget releaser_budget;      /* for find_releaser */
};

#define each_thread(item, scene)                                                                   \
    list_each(process_, &(scene)->processes)                                                       \
        list_each(thread_, &(*process_)->threads)                                                  \
            for (struct thread * (item) = *thread_; (item); (item) = NULL)

#define each_party(item, scene)                                                                    \
    list_each(process_, &(scene)->processes)                                                       \
        list_each(party_, &(*process_)->parties)                                                   \
            for (struct thread * (item) = *party_; (item); (item) = NULL)

/* The scene does not own the snapshots. */
void scene_init(struct scene *scene, struct host *host, const struct debug_options *debug);
void scene_deinit(struct scene *scene);

struct process *scene_add_process(struct scene *scene, struct process_snapshot *snapshot);
void scene_remove_process(struct scene *scene, struct process *process);
/* Each gives null if there is none. */
struct process *scene_process(const struct scene *scene, pid_t pid);
struct thread *scene_thread(const struct scene *scene, pid_t pid, pid_t tid);

/* That task, unless `task` is 0; else the task on that thread, or the thread. Null if none. */
struct thread *scene_party(const struct scene *scene, pid_t pid, pid_t tid, int64_t task);
/* Null for a whole process too. */
struct thread *holder_party(const struct scene *scene, const struct holder *holder);

/* Numbers the processes, the parties and the resources, each from 0, for tables on the side. */
void scene_assign_indexes(struct scene *scene);

/* Its children, read once in each look; none without a live host. */
struct child_list process_children(const struct process *process);

/* Forgets the waits of the previous look. */
void scene_begin_look(struct scene *scene);
/* Takes in a new snapshot: unwinds the threads that are new or have moved. */
void process_update(struct process *process);

/* Equal for parties whose native and managed stacks are both equal. */
static inline uint64_t thread_stack_key(const struct thread *thread)
{
    return thread->managed ? hash_word(thread->stack->hash, thread->managed->hash)
                           : thread->stack->hash;
}

static inline bool thread_is_alive(const struct thread *thread)
{
    return !thread->snapshot->exiting;
}
