/* The files of /proc, parsed. A reader returns false, with errno set, if its file is unreadable. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/list.h"
#include "inspector/capture/ticking.h"
#include "unwind/elf/space.h"

/* Reads the start of a file into `buffer` as a string. A relative path starts at `directory`. */
bool procfs_read(int directory, char *buffer, size_t size, const char *path_format, ...)
    PRINTF(4, 5);
/* The whole of a file, with a NUL after it; or null. `size_ret` may be null. */
char *procfs_read_all(struct arena *arena, size_t *size_ret, const char *path_format, ...)
    PRINTF(3, 4);
/* Appends a folder's numeric entries (processes, threads or descriptors), in rising order. */
bool procfs_list(struct arena *arena, struct pid_list *ret, const char *path_format, ...)
    PRINTF(3, 4);
/* What follows "name:" and its blanks on a line of `text`; or null. */
const char *procfs_field(const char *text, const char *name);

/* Opens /proc/PID/task, the `tasks` of the functions below; or returns -1. */
int procfs_open_tasks(pid_t pid);

/* As procfs_read, for a thread's file. `name` is a literal. */
bool procfs_read_task(int tasks, pid_t tid, const char *name, char *buffer, size_t size);

struct task_stat {
    char name[64];
    char state;
    pid_t parent;
    bool kernel_thread, exiting, forked_without_exec;
    uint64_t user_ticks, system_ticks, start_time;
    uint64_t faults; /* as in struct effort */
    int last_cpu;
};

bool procfs_read_stat(int tasks, pid_t tid, struct task_stat *ret);

/* If two readings are equal, the thread did not get a CPU between them. */
struct task_counters {
    uint64_t run_time; /* nanoseconds; 0 on a kernel that does not count it */
    uint64_t turns;    /* times that it got a CPU */
};

bool procfs_read_counters(int tasks, pid_t tid, struct task_counters *ret);

static inline bool counters_equal(const struct task_counters *a, const struct task_counters *b)
{
    return a->run_time == b->run_time && a->turns == b->turns;
}

/* Adds the thread's input and output to those two readings. That needs the permission of ptrace. */
struct effort procfs_read_effort(int tasks, pid_t tid, const struct task_counters *counters,
                                 uint64_t faults);

struct task_call {
    bool running; /* then nothing else is known */
    int number;   /* -1 if it is blocked outside any system call */
    uint64_t args[6], sp, pc;
};

/* Needs the same permission as ptrace, and does not disturb the thread. */
bool procfs_read_call(int tasks, pid_t tid, struct task_call *ret);

struct task_status {
    pid_t pid;       /* of its process */
    pid_t inner_tid; /* in its own PID namespace */
    pid_t tracer;
    uint64_t sleeps; /* voluntary context switches */
    uid_t uids[3];   /* real, effective, saved */
    gid_t gids[3];
};

bool procfs_read_status(pid_t tid, struct task_status *ret);

/* Whether two threads are known to have one address space, as a vfork child and its parent do. */
bool share_memory(pid_t one, pid_t other);
/* False only if they are known not to. */
bool may_share_memory(pid_t one, pid_t other);

/* Appends the children of every thread of `pid`, less our own file worker. */
void procfs_children(struct arena *arena, pid_t pid, struct pid_list *ret);

/* Give a live thread's id: the folder of an exited main thread is empty. */
bool procfs_read_mappings(struct arena *arena, pid_t tid, struct mapping_list *ret);
/* Parses the text of a maps file in place. Lines that make no sense are left out. */
void procfs_parse_mappings(struct arena *arena, char *text, struct mapping_list *ret);
