/*
 * What we use of Linux that glibc 2.28, musl or the kernel headers of their time do not declare.
 * Whether the running kernel has a call is for the caller to find out.
 */
#pragma once

#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Calls since Linux 5.1 have the same number on every CPU. */
enum { LINUX_PIDFD_OPEN = 434, LINUX_OPENAT2 = 437, LINUX_PIDFD_GETFD = 438 };

enum { LINUX_NT_ARM_PAC_MASK = 0x406 };

struct linux_open_how {
    uint64_t flags, mode, resolve;
};

enum {
    LINUX_RESOLVE_NO_XDEV = 0x01,
    LINUX_RESOLVE_NO_MAGICLINKS = 0x02,
    LINUX_RESOLVE_IN_ROOT = 0x10,
    LINUX_RESOLVE_CACHED = 0x20,
};

struct linux_statx {
    uint32_t unused_before_mode[7];
    uint16_t mode;
    uint64_t inode, size;
    uint64_t unused_before_device[11];
    uint32_t device_major, device_minor;
    uint64_t unused_at_end[14];
};
_Static_assert(sizeof(struct linux_statx) == 256, "the kernel writes this much");

enum {
    LINUX_STATX_TYPE = 0x001,
    LINUX_STATX_INO = 0x100,
    LINUX_STATX_SIZE = 0x200,
    LINUX_AT_STATX_DONT_SYNC = 0x4000,
};

static inline pid_t own_thread_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}
