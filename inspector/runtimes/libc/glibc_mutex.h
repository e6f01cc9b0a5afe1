/* glibc's pthread_mutex_t. Its layout is fixed by the static initialisers. */
#pragma once

#include "inspector/runtimes/libc/private.h"

struct mutex {
    uint32_t lock, count, owner, users, kind, spins;
    uint64_t list[2];
};

enum {
    KIND_TYPE = 3, /* plain, recursive, error-checking or adaptive */
    TYPE_RECURSIVE = 1,
    TYPE_ERROR_CHECKING = 2,
    KIND_ROBUST = 0x10,
    KIND_INHERIT = 0x20,
    KIND_PROTECT = 0x40,
    KIND_SHARED = 0x80,
    KIND_ALL = 0x3f3, /* with the flags for elision */
};

/* False if the memory cannot be a mutex. */
bool read_mutex(const struct thread *thread, uint64_t address, struct mutex *ret);
/* Always true. */
bool wait_for_mutex(struct thread *thread, uint64_t address, const struct mutex *mutex);
