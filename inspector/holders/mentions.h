/* Which threads have a lock's address at hand. They are the likeliest holders, and are walked
 * first. */
#pragma once

#include "inspector/model/scene.h"

/*
 * Up to this many threads, every one is walked. It leaves each some 15,000 instructions of a lock's
 * budget, which is about what one large frame may cost.
 */
enum { FEW_THREADS = 64 };

/* The maps give a `struct thread_list` of those with such a value in a register or on the stack. */
struct mentions {
    struct map by_address; /* for each lock's object */
    /* By address / LOCK_OFFSET_LIMIT, for the block of each lock's word and the block before it. */
    struct map by_block;
    struct thread_list representatives; /* all of a few threads, or one for each distinct stack */
};

/* For all of the process's ownerless locks, in one pass over its threads. Lives in the scene. */
struct mentions find_mentions(struct process *process);
