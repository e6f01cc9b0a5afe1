/*
 * A runtime is code in the target whose insides we know: libc, a sanitizer, an interpreter or a
 * virtual machine. Each has a folder in inspector/runtimes/ and an entry in the table there. The
 * analysis asks the runtimes of a process through these hooks.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "inspector/report/report.h"

struct futex_wait;
struct managed_frames;
struct memory;
struct module;
struct polled_word;
struct process;
struct runtime_instance;
struct source_frame;
struct thread;

enum frame_kind {
    FRAME_UNKNOWN,     /* no runtime claims it */
    FRAME_INTERPRETER, /* an interpreter's own, which is the same whatever its program does */
    FRAME_LIBRARY,     /* not the user's code, so views may fold it away */
};

enum ownership {
    OWNERSHIP_UNRECORDED,
    OWNERSHIP_OWNS,
    OWNERSHIP_OTHER, /* the lock is free, or names another thread */
};

/* What a thread is in the middle of. A null `text` means nothing out of the ordinary. */
struct situation {
    const char *text, *hint;
    bool decisive; /* its hint says more than that of the lock in question */
};

/* Every member but `probe` is optional. Where several runtimes could answer, the first one wins. */
struct runtime {
    /*
     * Is offered each module with code. Returns whether the module is part of this runtime, and
     * then fills in the instance's `module` and `state`. It goes by exports, SONAME, symbols and
     * strings, never by a file's name. A file that no runtime wants is not offered again.
     */
    bool (*probe)(struct runtime_instance *instance, struct module *module);
    size_t state_size;
    /* It can be linked in where the probe cannot see it, so every process lists it. */
    bool always_listed;

    /* Says whose code a frame is. Either of `module` and `source` may be null. */
    enum frame_kind (*classify_frame)(const struct process *process, struct module *module,
                                      const struct source_frame *source);

    /* Each of these returns true once it has given the thread a wait; see resource.h. */
    bool (*recognise_futex)(struct thread *thread, const struct futex_wait *futex);
    /* The thread runs or yields. This is asked before its loop is examined. */
    bool (*recognise_running)(struct thread *thread);
    /* The thread runs in a short loop that reads `word`. */
    bool (*recognise_spin)(struct thread *thread, const struct polled_word *word);
    /* The thread is blocked in anything but a futex wait. */
    bool (*recognise_call)(struct thread *thread);

    /* Whether the pthread lock at that address, a mutex or an rwlock, records this thread. */
    enum ownership (*ownership)(const struct thread *thread, uint64_t lock, enum wait_kind kind);

    /* Adds to the party's `holds` the locks that its managed frames have. Only for a report. */
    void (*list_holds)(struct thread *party);
    /*
     * False unless the address is one of its objects. `ret` gets what the party's program calls
     * that, in the scene's arena, or null. Only for a report.
     */
    bool (*name_object)(const struct thread *party, uint64_t address, const char **ret);

    /* Calls process_add_task for each of its tasks, once in each look; see tasks.h. */
    void (*list_tasks)(struct process *process);
    /* Gives a wait to one of its tasks that is neither runnable nor on a thread that has a wait. */
    void (*recognise_task)(struct thread *task);
    /* Appends a party's frames, innermost first. They need only last as long as `scratch`. */
    void (*managed_frames)(const struct thread *party, struct arena *scratch,
                           struct managed_frames *ret);
    /* The name that it knows a kernel thread by, made in `arena`; or null. */
    const char *(*thread_name)(const struct thread *thread, struct arena *arena);
    /*
     * Whether what it read of a culprit is still so in `fresh` memory. It is asked before and after
     * the lock words are read again. Without this hook, no finding about its parked tasks is
     * confirmed.
     */
    bool (*is_unchanged)(const struct thread *party, const struct memory *fresh);

    /*
     * For a runtime that schedules its own parties, in place of the test that every thread sleeps
     * on a private futex. True only if its records show that no party can run, and that no timer,
     * descriptor or foreign thread can make one. `signals_ret` gets the signals that could.
     */
    bool (*is_parked)(struct process *process, uint64_t *signals_ret);

    /* Whether it is one of the runtime's own threads, whose ticking is no progress. */
    bool (*is_housekeeping)(const struct thread *thread);
    struct situation (*situation)(const struct thread *thread);
    /* True only if the runtime's records show that the process has never started a thread. */
    bool (*never_had_threads)(struct process *process);
    /* A sentence for the report, such as what we cannot see; or null. It must be a literal. */
    const char *(*note)(const struct process *process);
    /* Its threads can be deadlocked in what looks from outside like an idle or a timed wait. */
    bool ticks_while_hung;
    /* Its housekeeping threads never wake a thread of the program. */
    bool housekeeping_is_inert;
    /* Views give all the housekeeping threads and tasks of its processes one line. */
    bool folds_housekeeping;
};

/* A runtime as one process has it. */
struct runtime_instance {
    const struct runtime *runtime;
    struct process *process;
    struct module *module; /* null only if the runtime is `always_listed` */
    void *state;           /* private to the runtime: `state_size` bytes, zeroed at first */
};

/* The runtimes of one process. It is emptied when the program or its mappings change. */
struct runtime_set {
    struct arena arena;                            /* for the states, and whatever they point to */
    struct LIST_OF(struct runtime_instance) found; /* in the table's order */
    bool probed;
    struct module *libc_module;
};

void runtime_set_deinit(struct runtime_set *set);

/* The process's instance of that runtime, or null if it has none. */
const struct runtime_instance *process_runtime(const struct process *process,
                                               const struct runtime *runtime);

/* Runs the statement for each runtime of the process that has the hook. */
#define each_runtime_with(hook, item, process)                                                     \
    list_each(instance_, &(process)->runtimes.found)                                               \
        for (const struct runtime *(item) = instance_->runtime; (item) && (item)->hook;            \
             (item) = NULL)

/* Each of these asks the hook of that name in all of the process's runtimes. */

/* A library that is linked into an interpreter counts as a library. */
enum frame_kind process_classify_frame(const struct process *process, struct module *module,
                                       const struct source_frame *source);
bool process_never_had_threads(struct process *process);
bool process_ticks_while_hung(const struct process *process);
bool thread_is_housekeeping(const struct thread *thread);
struct situation thread_runtime_situation(const struct thread *thread);
