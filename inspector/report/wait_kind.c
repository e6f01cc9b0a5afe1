#include "inspector/report/wait_kind.h"

const char *const wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = "mutex",         [WAIT_RWLOCK] = "rwlock",
    [WAIT_ONCE] = "once",           [WAIT_SPINLOCK] = "spinlock",
    [WAIT_SANITIZER] = "sanitizer", [WAIT_GIL] = "gil",
    [WAIT_FILE_LOCK] = "file_lock", [WAIT_JOIN] = "join",
    [WAIT_CONDVAR] = "condvar",     [WAIT_SEMAPHORE] = "semaphore",
    [WAIT_BARRIER] = "barrier",     [WAIT_FUTEX] = "futex",
    [WAIT_CHANNEL] = "channel",     [WAIT_PIPE] = "pipe",
    [WAIT_SOCKET] = "socket",       [WAIT_CHILD] = "child",
    [WAIT_SIGNAL] = "signal",       [WAIT_POLL] = "poll",
    [WAIT_SLEEP] = "sleep",         [WAIT_IO] = "io",
    [WAIT_UNKNOWN] = "unknown",
};

/* A kind with no row has none of the traits. */
const struct wait_traits wait_traits[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = { .is_lock = true, .may_guard_input = true },
    [WAIT_RWLOCK] = { .is_lock = true, .may_guard_input = true },
    [WAIT_ONCE] = { .is_lock = true },
    [WAIT_SPINLOCK] = { .is_lock = true, .may_guard_input = true },
    [WAIT_SANITIZER] = { .is_lock = true, .never_held_long = true },
    [WAIT_GIL] = { .is_lock = true },
    [WAIT_FILE_LOCK] = { .is_lock = true, .may_guard_input = true, .interruptible = true },
    [WAIT_JOIN] = { .awaits_exit = true },
    [WAIT_CONDVAR] = { .awaits_wakeup = true },
    [WAIT_SEMAPHORE] = { .awaits_wakeup = true },
    [WAIT_FUTEX] = { .awaits_wakeup = true },
    [WAIT_CHANNEL] = { .awaits_wakeup = true },
    [WAIT_PIPE] = { .is_stream = true, .may_await_children = true, .interruptible = true },
    [WAIT_SOCKET] = { .is_stream = true, .interruptible = true },
    [WAIT_CHILD] = { .awaits_exit = true, .may_await_children = true, .interruptible = true },
    [WAIT_SIGNAL] = { .may_await_children = true },
    [WAIT_POLL] = { .is_stream = true, .may_await_children = true, .interruptible = true },
};
