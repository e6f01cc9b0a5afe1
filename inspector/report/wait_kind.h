/* The kinds of wait, and what is true of every wait of one kind. */
#pragma once

#include <stdbool.h>

/* The order means nothing. To add one, give it a word and a row in wait_kind.c. */
enum wait_kind {
    WAIT_MUTEX,
    WAIT_RWLOCK,
    WAIT_ONCE,
    WAIT_SPINLOCK,
    WAIT_SANITIZER,
    WAIT_GIL,
    WAIT_FILE_LOCK,
    WAIT_JOIN,
    WAIT_CONDVAR,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_FUTEX,
    WAIT_CHANNEL,
    WAIT_PIPE,
    WAIT_SOCKET,
    WAIT_CHILD,
    WAIT_SIGNAL,
    WAIT_POLL,
    WAIT_SLEEP,
    WAIT_IO,
    WAIT_UNKNOWN, /* from a newer hangtrace; it stays last */
    WAIT_KIND_COUNT,
};

struct wait_traits {
    bool is_lock; /* someone holds it, and the wait ends when that party lets go */
    /* Its holder only does bookkeeping, so a long wait is a stall whatever else the process does.
     */
    bool never_held_long;
    bool may_guard_input;    /* a lock that workers may take in turn to wait for work */
    bool awaits_exit;        /* of a thread or a process */
    bool awaits_wakeup;      /* it is in memory and has no owner: any party may end it */
    bool is_stream;          /* it ends when the other end reads or writes */
    bool may_await_children; /* shells and runners wait like this while their commands work */
    bool interruptible;      /* a signal handler makes the call fail with EINTR; see signal(7) */
};

extern const struct wait_traits wait_traits[WAIT_KIND_COUNT];
/* The words of the JSON report. */
extern const char *const wait_kind_names[WAIT_KIND_COUNT];

static inline bool wait_kind_is_lock(enum wait_kind kind)
{
    return wait_traits[kind].is_lock;
}
