/*
 * What the visitors in this folder share: they follow calls, carry memory from each frame to the
 * next, and note the wakes that they pass. docs/wakers.md has the rules.
 */
#pragma once

#include "inspector/holders/wakers/library_calls.h"

/* An awaited object goes by its address and by its futex word's; an eventfd, by this key. */
static inline uint64_t descriptor_key(uint32_t number)
{
    return UINT64_C(1) << 63 | number;
}

/* The call sites that lead to an instruction, innermost first. */
struct call_chain {
    uint64_t code;
    const struct call_chain *caller;
    uint64_t jumps_to; /* for a tail call, whose `code` is only the start of its function */
};

struct pending_wake {
    uint64_t key;
    enum { WAKE_SIGNALS, WAKE_POSTS, WAKE_ARRIVES, WAKE_WRITES, WAKE_WORD } kind;
    uint64_t site;   /* the innermost call that is in the user's own code */
    bool after_join; /* every way to it joins a thread first */
};

struct wake_list LIST_OF(struct pending_wake);

/* What all the walks of one process in one look share. */
struct wake_search {
    struct process *process;
    struct map awaited;       /* resources, by key */
    struct map library_calls; /* by callee */
    struct arena *arena;      /* for results, which outlast the look */
    struct step_budget budget;
    int64_t deadline; /* in the CPU time of this thread, so that load changes no report */
};

/* False once the budget or the time has run out. */
bool search_may_go_on(const struct wake_search *search);
int64_t search_time(void);

struct wake_walk {
    struct explorer explorer;
    struct wake_search *search;
    struct wake_list wakes;
    size_t frame; /* that is being run */

    int64_t blocked_at;  /* the step of the latest call that would sleep, or 0 */
    uint64_t blocked_on; /* its object, or 0 */
    bool synchronised;   /* it has taken a lock, or made an atomic write */
    bool any_joined;
    bool met_unknown_call;
    bool returned_joined; /* `has_joined` of the latest path to return */
    bool polls_find_nothing;
    struct value result;   /* of the call that is being stepped over */
    struct emulator ended; /* at the return of the previous frame */
    bool frame_returned;
    int64_t next_time_check;
};

struct wake_path {
    struct path path;
    const struct call_chain *callers;
    struct call_chain call; /* of a callee's first path: the head of its `callers` */
    int64_t last_step;      /* after this step it enters no calls and takes no turns */
    int64_t called_at;      /* the step of the call being made */
    bool has_joined;
    bool mute;       /* its wakes are not noted */
    bool calls_once; /* the call being made stands for pthread_once */
};

/* The callbacks of a visitor, or the common part of them. */
const struct callee *wake_redirect(struct invocation *invocation, struct path *path,
                                   const struct call *call);
enum call_choice wake_on_call(struct invocation *invocation, struct path *path,
                              const struct call *call);
void wake_after_step_over(struct invocation *invocation, struct path *path);
void wake_on_entry(struct wake_path *entry, const struct wake_path *caller);
bool wake_after_call(struct invocation *invocation, struct path *path,
                     const struct invocation *callee);
void wake_on_return(struct invocation *invocation, const struct path *path);
bool wake_on_access(struct invocation *invocation, struct path *path, const struct access *access);
bool wake_on_system_call(struct invocation *invocation, struct path *path, struct value number);

/* Whether a turn that began at `first_step` was no wait, and went by known conditions alone. */
bool is_counted_turn(const struct invocation *invocation, const struct path *path,
                     int64_t first_step);

bool is_walked_frame(const struct thread_view *view, size_t index);
/* A path for that frame, with the stores of those that were run before it. */
struct wake_path *start_frame(struct wake_walk *walk, size_t index, int64_t steps);
/* Explores it. False if it is shown never to return. */
bool run_frame(struct wake_walk *walk, const struct wake_path *first);
