/* Relations between live processes. */
#include "inspector/capture/host/live_host.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/proc/memory_lock.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/capture/proc/procfs.h"
#include "unwind/files/files.h"

static const int64_t mappings_scan_limit = 2 * SECOND;

void slow_index_keep(struct slow_index *index, int64_t start)
{
    int64_t now = clock_now();

    /* Under the default --watch, so that a finding rests on a reading made while it lasted. */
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
                         .shares_memory = share_memory(process->living_tid, *pid),
                         .exited = string_starts_with(procfs_field(status, "State"), "Z"),
                     });
    }
}

/* The threads of some processes, by the ids that they know themselves by. */
struct thread_index {
    struct map by_inner_tid;
    bool hidden; /* some process that belongs here may be missing */
};

/* Processes in different PID namespaces can each have a thread with one id. */
static const struct thread_id ambiguous;

static void index_threads(struct arena *arena, pid_t pid, struct thread_index *index)
{
    struct pid_list tids = { 0 };
    struct task_status status;

    procfs_list(arena, &tids, "/proc/%d/task", pid);
    list_each(tid, &tids)
        if (procfs_read_status(*tid, &status))
            map_put(arena, &index->by_inner_tid, status.inner_tid,
                    map_get(&index->by_inner_tid, status.inner_tid)
                        ? &ambiguous
                        : arena_copy(arena, &(struct thread_id){ pid, *tid },
                                     sizeof(struct thread_id)));
}

/* Sets `hidden_ret` if we may not see. */
static bool maps_file(pid_t pid, const struct mapping *shared, bool *hidden_ret)
{
    CLEANUP(arena_deinit) struct arena arena = { 0 };
    struct mapping_list mappings = { 0 };

    if (!memory_answers(pid) ||
        (!procfs_read_mappings(&arena, pid, &mappings) && errno != ENOENT && errno != ESRCH))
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

static void index_sharers(struct arena *arena, const struct mapping *shared,
                          struct thread_index *index)
{
    struct pid_list everyone = { 0 };
    int64_t deadline = clock_now() + mappings_scan_limit;

    index->hidden = !sees_every_process();
    procfs_list(arena, &everyone, "/proc");
    list_each(pid, &everyone) {
        if (clock_now() > deadline)
            index->hidden = true;
        else if (maps_file(*pid, shared, &index->hidden))
            index_threads(arena, *pid, index);
    }
}

static bool is_zombie(pid_t pid)
{
    struct task_status status;

    return procfs_read_status(pid, &status) && status.inner_tid == pid && !process_birth(pid);
}

static enum presence find_thread(struct host *host, const struct process_snapshot *process,
                                 const struct mapping *shared, pid_t inner_tid,
                                 struct thread_id *ret)
{
    struct live_host *live = (struct live_host *)host;
    uint64_t key = shared ? hash_word(shared->device, shared->inode) : (uint64_t)process->pid;
    struct thread_index *index = map_get(&live->thread_indexes, key);
    struct task_status status;

    if (!shared && !process->in_other_namespace) {
        pid_t own_tid = process->living_tid;
        if (!procfs_read_status(inner_tid, &status))
            return errno == ENOENT || errno == ESRCH ? THREAD_GONE : THREAD_UNSEEN;
        if (status.pid != process->pid && !share_memory(own_tid, inner_tid))
            return may_share_memory(own_tid, inner_tid) ? THREAD_UNSEEN : THREAD_GONE;
        *ret = (struct thread_id){ status.pid, inner_tid };
        return THREAD_FOUND;
    }
    if (!index) {
        index = arena_new(&live->arena, struct thread_index);
        if (shared)
            index_sharers(&live->arena, shared, index);
        else
            index_threads(&live->arena, process->pid, index);
        map_put(&live->arena, &live->thread_indexes, key, index);
    }

    /* A scan that ran out of time may have missed the likeliest owner: the thread with that id. */
    if (shared && index->hidden && !map_get(&index->by_inner_tid, inner_tid) &&
        procfs_read_status(inner_tid, &status) && status.inner_tid == inner_tid &&
        maps_file(status.pid, shared, &index->hidden))
        index_threads(&live->arena, status.pid, index);

    const struct thread_id *found = map_get(&index->by_inner_tid, inner_tid);
    if (found && found != &ambiguous) {
        *ret = *found;
        return THREAD_FOUND;
    }
    /* A zombie maps nothing, but its id cannot have passed to another. */
    if (shared && !found && !process->in_other_namespace && is_zombie(inner_tid)) {
        *ret = (struct thread_id){ inner_tid, inner_tid };
        return THREAD_FOUND;
    }
    /* An owner may have unmapped the file for now. In a vfork child, it may be in the parent. */
    bool may_live = shared ? found || index->hidden || procfs_read_status(inner_tid, &status)
                           : may_share_memory(process->living_tid, process->parent);
    return may_live ? THREAD_UNSEEN : THREAD_GONE;
}

static struct suspension_facts suspension(const struct process_snapshot *process, pid_t tid)
{
    struct suspension_facts facts = {
        .is_job = getsid(process->pid) == getsid(process->parent) &&
                  getpgid(process->pid) != getpgid(process->parent),
    };
    struct task_status status;

    if (procfs_read_status(tid, &status) && status.tracer &&
        procfs_read_status(status.tracer, &status))
        facts.tracer = status.pid;
    return facts;
}

static bool is_off_limits(struct host *host, pid_t pid)
{
    list_each(ancestor, &((struct live_host *)host)->ancestors)
        if (*ancestor == pid)
            return true;
    return is_file_worker(pid);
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
    live->traffic_classes = (struct map){ 0 };
    live->descriptors = live->openers = live->sockets = live->thread_indexes = live->signals =
        (struct map){ 0 };
    if (clock_now() > live->open_files.expires)
        slow_index_drop(&live->open_files);
    if (clock_now() > live->inet_tables.expires)
        slow_index_drop(&live->inet_tables);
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
        .socket_addresses = live_socket_addresses,
        .socket_peer = live_socket_peer,
        .socket = live_socket,
        .kernel_wait = live_kernel_wait,
        .suspension = suspension,
        .epoll_members = live_epoll_members,
        .signals = live_signals,
        .children = children,
        .find_thread = find_thread,
        .is_isolated = live_is_isolated,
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
    slow_index_drop(&live->inet_tables);
    free(live);
}
