/*
 * Facts that lie outside a process's memory: its descriptors, and other processes. Only a live
 * host knows them. Results last until the next look.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inspector/capture/snapshot.h"

enum descriptor_type {
    DESCRIPTOR_OTHER,
    DESCRIPTOR_FILE,
    DESCRIPTOR_PIPE,
    DESCRIPTOR_SOCKET,
    DESCRIPTOR_TIMER,
};

struct descriptor {
    const struct process_snapshot *process;
    int number;
    enum descriptor_type type;
    const char *path; /* or the kernel's stand-in, such as "pipe:[4711]" */
    uint64_t device, inode;
    int64_t position, size; /* of a file */
    bool armed;             /* of a timer */
    pid_t pid;              /* of a pidfd: its process as we know it; otherwise not positive */
};

struct file_lock {
    enum file_lock_type { LOCK_OF_PROCESS, LOCK_OF_OPEN_FILE, LOCK_BY_FLOCK } type;
    bool exclusive;
    int64_t first, last; /* bytes */
    pid_t taker;         /* the process that took it, which may be gone; -1 for an open file's */
};

/* A descriptor, in any process, of the file in question. */
struct opener {
    pid_t pid;
    int number;
    bool reads, writes;
    struct LIST_OF(struct file_lock) locks; /* that are held through it */
};

struct openers {
    struct LIST_OF(struct opener) list;
    bool complete; /* no process that could have inherited it is hidden from us */
    bool certain;  /* nor is any that could have been sent it, our own ancestors aside */
    const char
        *cut_short; /* why the search for them was given up, so that both are false; or null */
};

struct socket_facts {
    const char *description; /* "Unix socket", "TCP 127.0.0.1:80 to 127.0.0.1:4711" */
    bool is_unix, listens, connected;
    unsigned port; /* its own, for TCP and UDP */

    uint64_t peer; /* the inode of the other end, if it is on this host; or 0 */
    enum { SOCKET_OF_EQUAL, SOCKET_OF_CLIENT, SOCKET_OF_SERVER } role;
    bool unaccepted; /* the connection is still in the queue of `peer`, which is the listener */
    bool unread;     /* the other end has not taken all that this one sent */

    bool timeouts_known, receive_timeout, send_timeout;
};

struct watched_descriptor {
    int number;
    bool for_reading, for_writing;
};

struct watched_list LIST_OF(struct watched_descriptor);

struct child {
    pid_t pid, inner_pid; /* the second as its parent knows it */
    pid_t inner_group;
    bool shares_memory; /* with its parent */
    bool exited;        /* and is not yet reaped */
};

struct child_list LIST_OF(struct child);

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal)-1))

struct signal_facts {
    uint64_t caught; /* see SIGNAL_BIT */
    bool has_timer;  /* a POSIX timer that sends a signal; the kernel does not say if it is armed */
};

/* The file that a system call names: a descriptor, or a path that starts from one or AT_FDCWD. */
struct file_argument {
    int descriptor;
    const char *path; /* null for the descriptor's own file */
};

/* Why a thread sleeps inside the kernel. Each string is null if it is not known. */
struct kernel_wait {
    enum kernel_cause {
        KERNEL_OTHER,
        KERNEL_FUSE_REQUEST,
        KERNEL_FROZEN_FILE_SYSTEM,
        KERNEL_DIRECTORY_LOCK,
    } cause;
    const char *function; /* the kernel's, in which it sleeps */
    const char *path;     /* absolute; symbolic links are not followed */
    const char *mount_point, *mount_type, *mount_source;
    uint64_t device; /* of the mount, or 0 */
    bool is_fuse;
    struct pid_list daemons; /* that serve the mount */
    bool daemons_recorded;   /* the kernel says so; otherwise they are the likeliest */
};

/* Of a thread that is stopped. */
struct suspension_facts {
    pid_t tracer; /* a process, or 0 */
    bool is_job;  /* its parent gave it a process group, as a shell with job control does */
};

struct thread_id {
    pid_t pid, tid;
};

enum presence { THREAD_FOUND, THREAD_GONE, THREAD_UNSEEN };

struct host {
    /* Null if it is not open. */
    const struct descriptor *(*descriptor)(struct host *host,
                                           const struct process_snapshot *process, int number);
    /* Of any file with the descriptor's `device` and `inode`. Its `number` is not used. */
    const struct openers *(*openers)(struct host *host, const struct descriptor *descriptor);
    /* True also if the host will not tell, as where kcmp is refused. */
    bool (*same_open_file)(const struct opener *a, const struct opener *b);
    bool (*pipe_level)(const struct descriptor *pipe, int *queued_ret, int *capacity_ret);
    /* Whether the thread, which is blocked in open, waits for the other end of a FIFO. */
    bool (*opens_fifo)(const struct process_snapshot *process, pid_t tid);
    /* By rising cost: the first group of the facts, the first two, and all three. */
    const struct socket_facts *(*socket_addresses)(struct host *host,
                                                   const struct descriptor *socket);
    const struct socket_facts *(*socket_peer)(struct host *host, const struct descriptor *socket);
    const struct socket_facts *(*socket)(struct host *host, const struct descriptor *socket);
    /* Null unless the thread is in state D or in a FUSE request. `file` may be null. */
    const struct kernel_wait *(*kernel_wait)(struct host *host,
                                             const struct process_snapshot *process, pid_t tid,
                                             const struct file_argument *file);
    struct suspension_facts (*suspension)(const struct process_snapshot *process, pid_t tid);
    bool (*epoll_members)(struct host *host, const struct descriptor *epoll,
                          struct watched_list *ret);
    const struct signal_facts *(*signals)(struct host *host,
                                          const struct process_snapshot *process);
    void (*children)(struct host *host, const struct process_snapshot *process,
                     struct child_list *ret);
    /*
     * The thread that a lock knows as `inner_tid`: one of `process` or, if the lock lies in the
     * `shared` mapping, of any process that maps the same file.
     */
    enum presence (*find_thread)(struct host *host, const struct process_snapshot *process,
                                 const struct mapping *shared, pid_t inner_tid,
                                 struct thread_id *ret);
    /*
     * Optional. True only if nothing but the threads in the snapshot can write the process's
     * private memory or wake its futexes: no tracer, no io_uring, no process that shares it.
     */
    bool (*is_isolated)(struct host *host, const struct process_snapshot *process);
    /* We and our ancestors, whom we never inspect. */
    bool (*is_off_limits)(struct host *host, pid_t pid);
};
