/* What the files of this folder know of one Go process, for one look. */
#pragma once

#include "inspector/model/tasks.h"
#include "inspector/runtimes/go/records/program.h"

/* What a goroutine is parked in. */
enum go_wait {
    GO_WAITS_IN_RUNTIME,
    GO_WAITS_TO_SLEEP,
    GO_WAITS_FOR_NETWORK,
    GO_WAITS_FOR_SEMAPHORE, /* one that is part of none of the types below */
    /* Only another goroutine or a timer can end these. */
    GO_WAITS_FOR_MUTEX,
    GO_WAITS_FOR_ONCE,
    GO_WAITS_TO_WRITE,    /* behind another writer */
    GO_WAITS_FOR_READERS, /* as the next writer */
    GO_WAITS_TO_READ,
    GO_WAITS_FOR_GROUP,
    GO_WAITS_FOR_COND,
    GO_WAITS_TO_SEND,
    GO_WAITS_TO_RECEIVE,
    GO_WAITS_IN_SELECT,
    GO_WAITS_FOR_EVER,
};

/* What all goroutines with one stack have in common. */
struct go_stack {
    enum go_wait wait;
    uint64_t argument; /* how far above the stack pointer the awaited object's address is; or 0 */
    size_t caller;     /* the innermost frame that is outside the runtime and the lock's methods */
    bool in_lock_method;
    bool in_test, in_main, accepts, writes, awaits_signals;

    /* What the walks of its goroutines have found so far. */
    unsigned walked;
    bool holds, holds_awaited, wakes, calls_done;
    bool generates; /* it is in a loop that never ends, and never receives */
};

/* A lock, WaitGroup, Cond or channel that goroutines wait for. */
struct go_object {
    uint64_t address;
    struct resource *waits[GO_WAITS_FOR_EVER];
    struct holder_list writers, readers; /* that will unlock it, and have locked it */
    struct holder_list releasers;        /* that will unlock it for another goroutine */
};

struct go_look {
    struct process *process;
    struct go_program *program;
    struct arena *arena;
    struct map stacks, objects, type_names;
    struct LIST_OF(struct go_object *) object_list;
    struct {
        int waiting, next_waiting, channel; /* in g and sudog */
        int capacity, element, senders;     /* in hchan */
    } offsets;

    bool timers_known, timers_may_wake;
    struct map timer_targets; /* by address, what a timer will send on, unlock or wake */
    bool listens, awaits_signal_channel;
    bool timer_awaited; /* a goroutine is parked on a timer's channel */
    bool walked;
};

/* Null if the process's records cannot be read. */
struct go_look *go_look_of(struct process *process);
/* In stacks.c. */
struct go_stack *go_stack_of(struct go_look *look, const struct thread *goroutine);
/* Each gives 0 for memory that cannot be read, or for an offset of -1. */
uint64_t go_read_word(const struct go_look *look, uint64_t address, int offset);
uint64_t go_read_field(const struct go_look *look, uint64_t address, const char *type,
                       const char *field);

/* In timers.c. It fills in the look's three fields about timers. */
void go_read_timers(struct go_look *look);
/* In holders.c. A resource's `prepare`: finds the holders and wakers of all of the process's. */
void go_find_holders(struct resource *resource);
/* In conclusions.c. `complete` says that no goroutine with a pending Done was passed over. */
void go_conclude(struct go_look *look, bool complete);
