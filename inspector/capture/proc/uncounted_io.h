/* The ways in which a process can exchange data that the counters of struct effort leave out. */
#pragma once

#include "base/map.h"
#include "inspector/capture/proc/procfs.h"

struct open_socket {
    int number;
    uint64_t inode;
};

struct uncounted_io {
    struct LIST_OF(struct open_socket) sockets;
    bool other; /* a device such as a GPU, an io_uring, or descriptors that we may not see */
};

/* Give a live thread's id. */
struct uncounted_io read_uncounted_io(struct arena *arena, pid_t tid);

struct socket_state {
    bool is_unix, listens;
    bool has_unread;    /* data or connections */
    uint64_t peer;      /* the inode of a Unix socket's other end, or 0 */
    int64_t silent_for; /* since a TCP connection last carried data; 0 for any other socket */
};

/*
 * The TCP and Unix sockets of our network namespace, by inode. Those that the kernel will not tell
 * of are missing.
 */
struct map read_socket_states(struct arena *arena);
