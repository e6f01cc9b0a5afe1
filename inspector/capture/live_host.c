/* Relations between live processes. */
#include "inspector/capture/live_host.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "inspector/capture/live.h"

static const int64_t mappings_scan_limit = 2 * SECOND;

void slow_index_keep(struct slow_index *index, int64_t start)
{
    int64_t now = clock_now();

    /* Less than the default watch, so that a finding rests on a reading made while it stood. */
    index->expires = now + MIN(20 * (now - start), 500 * MILLISECOND);
}

static void slow_index_drop(struct slow_index *index)
{
    arena_deinit(&index->arena);
    *index = (struct slow_index){ 0 };
}

/* Of the ids on a status line, one for each nested PID namespace, the one at `level`; or 0. */
static pid_t id_at_level(const char *status, const char *name, size_t level)
{
    char *at = (char *)procfs_field(status, name);

    for (; at && isdigit((unsigned char)*at); at += strspn(at, " \t")) {
        pid_t id = (pid_t)strtol(at, &at, 10);
        if (level-- == 0)
            return id;
    }
    return 0;
}

static void children(struct host *host, const struct process_snapshot *process,
                     struct child_list *ret)
{
    struct arena *arena = &((struct live_host *)host)->arena;
    const char *own = procfs_read_all(arena, NULL, "/proc/%d/status", process->pid);
    struct pid_list pids = { 0 };
    size_t level = 0;

    while (own && id_at_level(own, "NSpid", level + 1))
        level++;
    procfs_children(arena, process->pid, &pids);
    list_each(pid, &pids) {
        const char *status = procfs_read_all(arena, NULL, "/proc/%d/status", *pid);
        if (status)
            list_add(arena, ret,
                     (struct child){
                         .pid = *pid,
                         .inner_pid = id_at_level(status, "NSpid", level),
                         .inner_group = id_at_level(status, "NSpgid", level),
                         .shares_memory = syscall(SYS_kcmp, live_process_of(process)->living_tid,
                                                  *pid, KCMP_VM, 0L, 0L) == 0,
                     });
    }
}

static bool find_in_process(pid_t pid, pid_t inner_tid, struct thread_id *ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct pid_list tids = { 0 };
    struct task_status status;

    procfs_list(&arena, &tids, "/proc/%d/task", pid);
    list_each(tid, &tids) {
        if (procfs_read_status(*tid, &status) && status.inner_tid == inner_tid) {
            *ret = (struct thread_id){ pid, *tid };
            return true;
        }
    }
    return false;
}

/* Sets `hidden_ret` if we may not see. */
static bool maps_file(pid_t pid, const struct mapping *shared, bool *hidden_ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct mapping_list mappings = { 0 };

    if (!procfs_read_mappings(&arena, pid, &mappings) && errno != ENOENT && errno != ESRCH)
        *hidden_ret = true;
    list_each(mapping, &mappings)
        if (mapping->shared && mapping->device == shared->device && mapping->inode == shared->inode)
            return true;
    return false;
}

/* From any other PID namespace, some processes do not even show in /proc. */
static bool sees_every_process(void)
{
    const ino_t initial_namespace = 0xeffffffc; /* the kernel's PROC_PID_INIT_INO */
    struct stat own, init;

    return stat("/proc/self/ns/pid", &own) == 0 && own.st_ino == initial_namespace &&
           stat("/proc/1/ns/pid", &init) == 0;
}

struct sharers {
    struct pid_list pids;
    bool hidden;
};

static const struct sharers *find_sharers(struct live_host *host, const struct mapping *shared)
{
    uint64_t key = hash_word(shared->device, shared->inode);
    struct sharers *sharers = map_get(&host->sharers, key);
    struct pid_list everyone = { 0 };
    int64_t deadline = clock_now() + mappings_scan_limit;

    if (sharers)
        return sharers;
    sharers = arena_new(&host->arena, struct sharers);
    sharers->hidden = !sees_every_process();
    procfs_list(&host->arena, &everyone, "/proc");
    list_each(pid, &everyone) {
        if (clock_now() > deadline)
            sharers->hidden = true;
        else if (maps_file(*pid, shared, &sharers->hidden))
            list_add(&host->arena, &sharers->pids, *pid);
    }
    map_put(&host->arena, &host->sharers, key, sharers);
    return sharers;
}

static enum presence find_thread(struct host *host, const struct process_snapshot *process,
                                 const struct mapping *shared, pid_t inner_tid,
                                 struct thread_id *ret)
{
    struct task_status status;
    size_t found = 0;

    if (!shared && live_process_of(process)->in_other_namespace)
        return find_in_process(process->pid, inner_tid, ret) ? THREAD_FOUND : THREAD_GONE;
    if (!shared) {
        *ret = (struct thread_id){ process->pid, inner_tid };
        return procfs_read_status(inner_tid, &status) && status.pid == process->pid ? THREAD_FOUND
                                                                                    : THREAD_GONE;
    }

    /* Processes in different PID namespaces can each have a thread with that id. */
    const struct sharers *sharers = find_sharers((struct live_host *)host, shared);
    list_each(pid, &sharers->pids)
        found += find_in_process(*pid, inner_tid, ret);
    if (found == 1)
        return THREAD_FOUND;
    /* An owner that has unmapped the file may map it again. */
    return found || sharers->hidden || procfs_read_status(inner_tid, &status) ? THREAD_UNSEEN
                                                                              : THREAD_GONE;
}

static bool is_off_limits(struct host *host, pid_t pid)
{
    list_each(ancestor, &((struct live_host *)host)->ancestors)
        if (*ancestor == pid)
            return true;
    return false;
}

static void list_ancestors(struct live_host *host)
{
    enum { DEEPEST = 4096 };
    CLEANUP(close_descriptor) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct task_stat stat;

    for (pid_t pid = getpid(); pid > 0 && host->ancestors.count < DEEPEST;) {
        list_add(&host->ancestors_arena, &host->ancestors, pid);
        pid = procfs_read_stat(proc, pid, &stat) ? stat.parent : 0;
    }
}

void live_host_forget(struct host *host)
{
    struct live_host *live = (struct live_host *)host;

    arena_deinit(&live->arena);
    live->descriptors = live->openers = live->sockets = live->sharers = (struct map){ 0 };
    if (clock_now() > live->open_files.expires)
        slow_index_drop(&live->open_files);
    if (clock_now() > live->tcp_tables.expires)
        slow_index_drop(&live->tcp_tables);
}

struct host *live_host_create(void)
{
    struct live_host *live = alloc_zeroed(1, sizeof *live);

    live->host = (struct host){
        .descriptor = live_descriptor,
        .openers = live_openers,
        .same_open_file = live_same_open_file,
        .pipe_level = live_pipe_level,
        .opens_fifo = live_opens_fifo,
        .socket = live_socket,
        .epoll_members = live_epoll_members,
        .children = children,
        .find_thread = find_thread,
        .is_off_limits = is_off_limits,
    };
    list_ancestors(live);
    return &live->host;
}

void live_host_destroy(struct host *host)
{
    struct live_host *live = (struct live_host *)host;

    arena_deinit(&live->arena);
    arena_deinit(&live->ancestors_arena);
    slow_index_drop(&live->open_files);
    slow_index_drop(&live->tcp_tables);
    free(live);
}
