/* System calls, in terms that do not depend on the CPU. */
#pragma once

#include <stdint.h>

/* Calls of one kind take their arguments in the same places. */
enum call_kind {
    CALL_NONE,  /* not in a system call */
    CALL_OTHER, /* one that we have no use for */
    CALL_RESTART,
    CALL_FUTEX,
    CALL_FUTEX_WAITV,
    CALL_READ,
    CALL_WRITE,
    CALL_READ_VECTOR,
    CALL_WRITE_VECTOR,
    CALL_RECEIVE,
    CALL_SEND,
    CALL_RECEIVE_MESSAGE,
    CALL_SEND_MESSAGE,
    CALL_ACCEPT,
    CALL_CONNECT,
    CALL_FILE_IO, /* other work on the descriptor in the first argument */
    CALL_ASYNC_IO,
    CALL_POLL,
    CALL_PPOLL,
    CALL_SELECT,
    CALL_EPOLL,  /* the timeout is in milliseconds */
    CALL_EPOLL2, /* the timeout is a pointer */
    CALL_SLEEP,
    CALL_CLOCK_SLEEP,
    CALL_PAUSE,
    CALL_SIGNAL_WAIT,
    CALL_WAIT4,
    CALL_WAITID,
    CALL_VFORK,
    CALL_CLONE,
    CALL_CLONE3,
    CALL_FLOCK,
    CALL_FCNTL,
    CALL_OPEN,
    CALL_OPENAT,
    CALL_PATH,    /* other work on the path in the first argument */
    CALL_PATH_AT, /* the same for a folder's descriptor, and a path in the second */
    CALL_SEMOP,
    CALL_SEMTIMEDOP,
    CALL_MESSAGE_QUEUE,
    CALL_YIELD,
    CALL_RANDOM,
};

/* One row of a CPU's table. */
struct call_type {
    int number;
    enum call_kind kind;
    const char *name;
};

struct system_call {
    enum call_kind kind;
    int number;
    const char *name; /* null for a number that the table lacks */
    uint64_t args[6];
};
