/*
 * A thread's past: which locks its frames have taken on the way to where they are, and on which
 * lines. Each frame is replayed from the start of its function, outermost first.
 */
#pragma once

#include "inspector/holders/holds/lock_events.h"
#include "inspector/model/thread_view.h"

/* As in the walk, it keeps a runaway stack from using up the budget. */
enum { MOST_FRAMES = 96 };

struct history {
    bool hidden_calls[MOST_FRAMES]; /* by frame: it has made a call that was not followed */
    struct acquires acquires;
    struct user_line here; /* the user's innermost line, on which the thread is now */
    uint64_t let_go;       /* the lock that it gave to the wait that it is in; or 0 */
    bool complete;         /* every frame was replayed, though perhaps not every call in it */
};

/* The strings in the result live as long as the process's space. */
struct history find_history(const struct thread_view *view, const struct lock_targets *awaited,
                            struct step_budget *budget);

enum future {
    FUTURE_UNKNOWN,
    FUTURE_RELEASES, /* on some way */
    FUTURE_KEEPS,    /* every way was followed, and none releases the lock before taking it */
};

struct lock_future {
    enum future kind;
    size_t frame; /* that releases it; or else the first that never returns */
};

/* What the thread will do with a lock that is taken and released by calls, such as a mutex. */
struct lock_future find_future(const struct thread_view *view, uint64_t lock,
                               struct step_budget *budget);

struct later_releases {
    size_t count;
    struct lock_event items[MOST_ACQUIRES];
};

/* The locks that the thread may go on to release by a call, whether or not it has them now. */
struct later_releases find_later_releases(const struct thread_view *view,
                                          struct step_budget *budget);
