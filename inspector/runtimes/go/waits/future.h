/* What the rest of a Go function, or a deferred call, will do. */
#pragma once

#include "inspector/runtimes/go/waits/defers.h"
#include "inspector/runtimes/go/waits/operations.h"

/* What some code does to one lock, for reading or for writing. */
struct go_balance {
    uint64_t lock; /* 0 stands for every lock whose address is not known */
    bool reading;
    uint8_t released; /* how often, with no acquire before */
    uint8_t acquired; /* how often, with no release after */
    bool by_call;     /* a callee makes the release */
    bool sometimes;   /* only some paths release it */
};

/* Few functions have more than two locks in hand. Any beyond these are left out. */
struct go_balances {
    struct go_balance items[6];
    unsigned count;
};

struct go_wake {
    enum go_operation operation;
    uint64_t object, code;
};

struct go_wakes LIST_OF(struct go_wake);

struct go_future {
    struct go_balances locks;
    bool returns; /* or might, beyond what was seen */
    bool receives;
};

/* Null if there is no room for it. */
struct go_balance *go_balance_of(struct go_balances *balances, uint64_t lock, bool reading);
/* Makes `balances` those of its own code followed by that of `later`. */
void go_balances_append(struct go_balances *balances, const struct go_balances *later);

/* What the walks of one goroutine share. `wakes` grows in the scene's arena. */
struct go_walker {
    struct go_program *program;
    const struct thread_view *view;
    struct step_budget *budget;
    struct go_wakes wakes;
};

/*
 * Runs the rest of the frame, which starts with the `acquired` locks of the frames inside it. It
 * leaves out the calls in `deferred`, since a frame may never come to them.
 */
struct go_future go_walk_frame(struct go_walker *walker, const struct frame *frame,
                               const struct go_addresses *deferred,
                               const struct go_balances *acquired);
/* Runs a closure as if it were called now. */
struct go_future go_walk_closure(struct go_walker *walker, uint64_t closure);
