/*
 * What sort of thing a blocked system call waits for, going by the call alone. An inspection starts
 * from this and goes on to read memory. The watchdog uses it to choose which processes to inspect.
 */
#pragma once

#include "unwind/cpu/arch.h"

enum call_class {
    CLASS_NONE, /* no wait that we know */
    CLASS_FUTEX,
    CLASS_FUTEX_SET,
    CLASS_INPUT,      /* data from one descriptor */
    CLASS_OUTPUT,     /* room in one, or other work on it */
    CLASS_CONNECTION, /* accept or connect */
    CLASS_POLL,
    CLASS_SLEEP,
    CLASS_SIGNAL,
    CLASS_CHILD_EXIT,
    CLASS_VFORK, /* a new child's exec or exit */
    CLASS_FILE_LOCK,
    CLASS_OPEN,
    CLASS_SEMAPHORE, /* System V's */
};

enum call_class classify_call(enum call_kind kind);
