/* The questions that are put to a process's threads. Answers are remembered from look to look. */
#pragma once

#include "inspector/holders/wakers/pending_wake.h"
#include "inspector/holders/wakers/queued_task.h"

enum question { ASK_PENDING, ASK_ROOM, ASK_OWN_QUEUE, ASK_SAME_LOOP };

struct answer {
    struct pending_wakes pending;
    struct queue_run run;
    bool waits_for_room;
};

struct process_search {
    struct wake_search walks;
    struct arena *arena;         /* the scene's */
    struct thread_list sleepers; /* the waiters for what is `awaited` */
    struct map walks_by_stack;
    struct LIST_OF(struct resource *) queued;
    bool cut_short;     /* a thread was not walked that might be a waker */
    bool unseen_feeder; /* a thread waits for input, and would then run code that we cannot find */
};

/* Call it before the first question. Earlier answers are kept only if the digest is the same. */
void open_memo(struct process_search *search, uint64_t awaited_digest);
/* `loop` and `frame` are for ASK_SAME_LOOP. A thread that keeps moving is asked only once. */
struct answer ask(struct process_search *search, enum question question,
                  const struct thread *thread, const struct worker_loop *loop, size_t frame);

/* Counts one more thread with this key, and says whether it is among the first `most`. */
bool is_among_first(struct process_search *search, enum question question, uint64_t key,
                    size_t most);
/* A key that threads share if they wait for one object, with equal stacks. */
uint64_t stack_and_wait(const struct thread *thread);

/* It is still, in a wait with no timeout. */
bool is_parked(const struct thread *thread);
bool awaits_future(const struct thread *thread);
