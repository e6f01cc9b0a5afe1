/*
 * Runs the rest of a frame's function in the emulator, along every path that it may take. The
 * explorer deals with branches, calls and budgets. What to look for is up to a visitor.
 * docs/walk.md has the rules, and how to write a visitor.
 */
#pragma once

#include "inspector/holders/code/callee.h"
#include "inspector/holders/code/jump_table.h"
#include "inspector/model/thread_view.h"

/*
 * A visitor keeps its own state by putting each of the next three structs first in a larger one.
 * The explorer allocates paths and invocations, zeroed, in the sizes that the visitor gives.
 */

/* One exploration. The caller fills the first two fields and zeroes the rest. */
struct explorer {
    const struct visitor *visitor;
    const struct thread_view *view;
    struct arena arena;    /* holds all paths and invocations, until explorer_deinit */
    int64_t steps;         /* instructions run so far */
    struct map exhausting; /* the callees that have used up what ENTER_THOROUGHLY allows */
};

/* One way through a function. A branch copies it, with the visitor's part. */
struct path {
    struct emulator emulator;
    uint64_t start, end;    /* of the function that it is in */
    bool doubt_next_branch; /* a visitor sets it to have both ways followed, even if one is known */
    unsigned turns;         /* how often it has gone round a loop, in this invocation */
    int64_t guessed_at;     /* the step of its latest branch on an unknown condition, or 0 */
    bool forced;            /* it went a way that a known condition ruled out */
    uint8_t variant;        /* a visitor's: paths that differ in it do not end where they meet */

    /* The rest is the explorer's own. */
    const struct path *parent; /* the one that it was copied from, at the step `forked_at` */
    int64_t forked_at;
    struct table_bound table_bound;
};

struct path_list LIST_OF(struct path *);

/* One call of a function, or the rest of the frame itself. It runs each instruction once a turn. */
struct invocation {
    struct explorer *explorer;
    unsigned depth;  /* 0 for the frame itself */
    bool in_full;    /* it was entered by ENTER_IN_FULL */
    bool returns;    /* on some path that the visitor did not end */
    bool unfinished; /* some path was cut short: by the budget, or by code that we cannot follow */
    bool loops;      /* some path ended in a loop, because it was given no further turn */
    bool leaves;     /* some path jumped to an unknown place, which counts as a return */

    /* The rest is the explorer's own. */
    int64_t last_step;
    struct map visits, postponed_at;
    struct path_list pending;
    struct path_list postponed; /* ways that a known condition ruled out */
    unsigned return_count;
    struct emulator
        returned;     /* of the first path to return, with the registers that all agree on */
    bool approximate; /* paths have met, or one was forced, so `returned` does not speak for all */
};

struct call {
    struct value target;
    const struct callee *callee; /* null if the target is unknown */
    uint64_t from;               /* an address in the calling function */
    bool is_jump; /* a tail call, or a jump to a part of the function that lies elsewhere */
};

/* For a jump, both ways to enter mean "follow it", and to step over it is to return. */
enum call_choice {
    END_PATH,
    STEP_OVER,        /* go on as if it had returned an unknown value and written nothing */
    ENTER_BRIEFLY,    /* with few instructions and little depth, in case it is a small wrapper */
    ENTER_IN_FULL,    /* with all that is left of the budget */
    ENTER_THOROUGHLY, /* as deep as in full, but with a share of the budget, so that the rest is
                         seen */
};

/* Every callback is optional. Those that return bool give false to end the path. */
struct visitor {
    size_t path_size, invocation_size;
    int64_t most_steps;  /* for one frame, with its callees */
    unsigned most_depth; /* of calls that are entered in full */
    bool rations_calls;  /* ENTER_IN_FULL too gets only a share of the budget */
    unsigned most_turns; /* of loops, for one path in one invocation; with 0, a loop is seen once */

    /* After every instruction, and before the callbacks below. A call or branch is yet to be made.
     */
    bool (*on_step)(struct invocation *invocation, struct path *path,
                    const struct instruction *instruction, const struct step *step);
    /* After an instruction that read or wrote a known address. */
    bool (*on_access)(struct invocation *invocation, struct path *path,
                      const struct access *access);
    /* After a system call instruction. The argument registers are as the kernel would see them. */
    bool (*on_system_call)(struct invocation *invocation, struct path *path, struct value number);
    /* Before a call, with its arguments in the path's registers. The default is STEP_OVER. */
    enum call_choice (*on_call)(struct invocation *invocation, struct path *path,
                                const struct call *call);
    /* After a call or jump was stepped over, so that a visitor can supply its result. */
    void (*after_step_over)(struct invocation *invocation, struct path *path);
    /* Before on_call: gives the function to take in place of the call's callee, or that callee. */
    const struct callee *(*redirect)(struct invocation *invocation, struct path *path,
                                     const struct call *call);
    /* Before a callee is run. The visitor's part of `entry` starts as zeros. */
    void (*on_entry)(struct path *entry, const struct path *caller);
    /* After a callee was run, whether or not it returns. `path` is now past the call. */
    bool (*after_call)(struct invocation *invocation, struct path *path,
                       const struct invocation *callee);
    /* A call that on_call chose to enter is stepped over: it is too deep, or has no known code. */
    void (*on_unentered)(struct invocation *invocation);
    void (*on_return)(struct invocation *invocation, const struct path *path);
    /*
     * The path is back at an instruction that it ran when `steps` was `first_step`, and has turns
     * left. The default is true. A loop whose end is unknown costs all that follows it, each turn.
     */
    bool (*wants_turn)(struct invocation *invocation, struct path *path, int64_t first_step);
    /* The path ends at an instruction that was already run, when `steps` was `first_step`. */
    void (*on_revisit)(struct invocation *invocation, const struct path *path, int64_t first_step);
    /*
     * When no path is left to follow. True asks for the postponed ways to be tried, which is done
     * only if no path has returned or been cut short. The default is false.
     */
    bool (*wants_other_ways)(struct invocation *invocation);
};

/* A path that starts at the frame's pc with its registers. Change it as needed, then explore it. */
struct path *explorer_start(struct explorer *explorer, const struct frame *frame);
/* Takes the instructions that it runs out of `budget`. The result is the explorer's. */
const struct invocation *explore(struct explorer *explorer, const struct path *first,
                                 struct step_budget *budget);
void explorer_deinit(struct explorer *explorer);

/* A call's argument, counted from 0, for use in on_call. */
struct value path_argument(const struct explorer *explorer, const struct path *path, size_t index);
