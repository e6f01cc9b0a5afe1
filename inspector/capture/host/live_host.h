/* The live system's answers to inspector/capture/host.h, and the state that they share. */
#pragma once

#include "base/map.h"
#include "inspector/capture/host.h"

/* Something that is slow to read, and is kept for a while that grows with its cost. */
struct slow_index {
    struct arena arena;
    struct map map;
    int64_t expires; /* 0 if nothing is kept */
};

struct live_host {
    struct host host;
    struct arena arena; /* of one round */
    struct map descriptors, openers, sockets, thread_indexes, signals, traffic_classes;
    struct slow_index open_files, inet_tables;
    /* Of the processes whose descriptors we may not read: when the youngest started, or 0. */
    uint64_t youngest_hidden;
    bool strangers_hidden;
    bool scan_cut_short; /* `open_files` lacks some descriptors */
    struct arena ancestors_arena;
    struct pid_list ancestors;
};

struct host *live_host_create(void);
void live_host_destroy(struct host *host);
void live_host_forget(struct host *host);

/* Call it when the reading that began at `start` is done. */
void slow_index_keep(struct slow_index *index, int64_t start);

/* Our own copy of a target's descriptor, or -1. Close it at once: it keeps the file open. */
int borrow_descriptor(const struct descriptor *descriptor);

/* The parts, by file. */
const struct descriptor *live_descriptor(struct host *host, const struct process_snapshot *process,
                                         int number);
bool live_pipe_level(const struct descriptor *pipe, int *queued_ret, int *capacity_ret);
bool live_opens_fifo(const struct process_snapshot *process, pid_t tid);
bool live_epoll_members(struct host *host, const struct descriptor *epoll,
                        struct watched_list *ret);

const struct signal_facts *live_signals(struct host *host, const struct process_snapshot *process);

bool live_is_isolated(struct host *host, const struct process_snapshot *process);

const struct openers *live_openers(struct host *host, const struct descriptor *descriptor);
bool live_same_open_file(const struct opener *a, const struct opener *b);

/* Appends the descriptors, in any process, of files with that base name. No file is touched. */
struct descriptor_list LIST_OF(struct opener);
void live_descriptors_named(struct live_host *host, const char *name, struct descriptor_list *ret);

const struct kernel_wait *live_kernel_wait(struct host *host,
                                           const struct process_snapshot *process, pid_t tid,
                                           const struct file_argument *file);

const struct socket_facts *live_socket_addresses(struct host *host,
                                                 const struct descriptor *socket);
const struct socket_facts *live_socket_peer(struct host *host, const struct descriptor *socket);
const struct socket_facts *live_socket(struct host *host, const struct descriptor *socket);
