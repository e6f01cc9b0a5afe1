/* Who else has a file open. All processes are scanned, as an orphan may hold a leaked pipe. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/procfs.h"
#include "unwind/files/files.h"

/* The first is of our own CPU time, so that a busy machine gets the same answer as an idle one. */
static const int64_t scan_work_limit = 3 * SECOND, scan_time_limit = 15 * SECOND;

struct scan {
    struct slow_index *index;
    int64_t start, start_of_work;
    bool cut_short;
};

static int64_t work_done(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * SECOND + used.tv_nsec;
}

static bool may_go_on(struct scan *scan)
{
    int64_t elapsed = clock_now() - scan->start;

    scan->cut_short |=
        elapsed > scan_time_limit ||
        (elapsed > scan_work_limit && work_done() - scan->start_of_work > scan_work_limit);
    return !scan->cut_short;
}

/* One descriptor of one process, in a chain of those whose files have the same base name. */
struct open_file {
    const struct open_file *next;
    pid_t pid, tid; /* the second is whose folder lists it */
    int number;
};

/* The rest of a path differs between mount namespaces. */
static uint64_t name_key(const char *path)
{
    return hash_string(0, path_base_name(path));
}

/* `folder` is the /proc/TID/fd that lists it. */
static void index_descriptor(struct slow_index *index, int folder, struct open_file file)
{
    char link[16], path[PATH_MAX];

    snprintf(link, sizeof link, "%d", file.number);
    ssize_t length = readlinkat(folder, link, path, sizeof path - 1);
    if (length <= 0)
        return;
    path[length] = '\0';
    file.next = map_get(&index->map, name_key(path));
    map_put(&index->arena, &index->map, name_key(path),
            arena_copy(&index->arena, &file, sizeof file));
}

static bool read_process_stat(pid_t pid, struct task_stat *ret)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(pid);

    return procfs_read_stat(tasks, pid, ret);
}

/* False if the process is hidden from us. */
static bool index_process(struct scan *scan, pid_t pid)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct pid_list numbers = { 0 }, tids = { 0 };
    pid_t tid = pid;
    char byte;

    if (!procfs_list(&scratch, &numbers, "/proc/%d/fd", pid) && errno != ENOENT && errno != ESRCH) {
        /* Kernel threads and zombies belong to root, but have nothing open. */
        struct task_stat stat;
        if (!read_process_stat(pid, &stat) || !(stat.kernel_thread || stat.exiting))
            return false;
    }
    /* An exited main thread lists nothing. */
    if (!numbers.count && procfs_list(&scratch, &tids, "/proc/%d/task", pid) && tids.count > 1) {
        tid = tids.items[tids.items[0] == pid];
        if (!procfs_list(&scratch, &numbers, "/proc/%d/fd", tid) && errno == EACCES)
            return false;
    }
    if (!numbers.count)
        return true;
    if (readlink(arena_printf(&scratch, "/proc/%d/fd/%d", tid, numbers.items[0]), &byte, 1) < 0 &&
        errno == EACCES)
        return false;
    CLEANUP(close_descriptor)
    int folder = open(arena_printf(&scratch, "/proc/%d/fd", tid), O_PATH | O_CLOEXEC);
    if (folder < 0)
        return errno == ENOENT || errno == ESRCH;
    for (size_t i = 0; i < numbers.count && may_go_on(scan); i++)
        index_descriptor(scan->index, folder,
                         (struct open_file){ NULL, pid, tid, numbers.items[i] });
    return true;
}

static void note_hidden(struct live_host *host, pid_t pid)
{
    struct task_stat stat = { .start_time = UINT64_MAX };

    if (!read_process_stat(pid, &stat) && (errno == ENOENT || errno == ESRCH))
        return;
    host->youngest_hidden = MAX(host->youngest_hidden, stat.start_time);
    host->strangers_hidden |= !host->host.is_off_limits(&host->host, pid);
}

static void index_everyone(struct live_host *host)
{
    struct pid_list everyone = { 0 };
    struct scan scan = { &host->open_files, clock_now(), work_done(), false };

    procfs_list(&host->arena, &everyone, "/proc");
    /* With the mount option hidepid, other users' processes are not even listed. */
    host->strangers_hidden = !everyone.count || everyone.items[0] != 1;
    host->youngest_hidden = host->strangers_hidden ? UINT64_MAX : 0;
    list_each(pid, &everyone)
        if (may_go_on(&scan) && !index_process(&scan, *pid))
            note_hidden(host, *pid);
    host->scan_cut_short = scan.cut_short;
    slow_index_keep(&host->open_files, scan.start);
}

/*
 * Even root may be barred from some process, such as init. A pipe is made by one of its openers or
 * by the parent of one, and passes only to processes that are younger than that.
 */
static bool hidden_process_could_inherit(const struct live_host *host,
                                         const struct openers *openers)
{
    struct task_stat stat;

    for (size_t i = 0; host->youngest_hidden && i < openers->list.count; i++) {
        if (!read_process_stat(openers->list.items[i].pid, &stat))
            return true;
        if (stat.parent > 1)
            read_process_stat(stat.parent, &stat);
        if (host->youngest_hidden >= stat.start_time)
            return true;
    }
    return false;
}

/* "1: POSIX  ADVISORY  WRITE 4711 fd:01:1234 100 199", where the last may be "EOF". */
static bool parse_lock(const char *line, struct file_lock *ret)
{
    char type[16], mode[16], taker[16], first[24], last[24];

    if (sscanf(line, "%*s %15s %*s %15s %15s %*s %23s %23s", type, mode, taker, first, last) != 5 ||
        !string_matches(type, "POSIX OFDLCK FLOCK"))
        return false;
    *ret = (struct file_lock){
        .type = type[0] == 'P'   ? LOCK_OF_PROCESS
                : type[0] == 'O' ? LOCK_OF_OPEN_FILE
                                 : LOCK_BY_FLOCK,
        .exclusive = string_is(mode, "WRITE"),
        .first = strtoll(first, NULL, 10),
        .last = string_is(last, "EOF") ? INT64_MAX : strtoll(last, NULL, 10),
        .taker = (pid_t)strtol(taker, NULL, 10),
    };
    return true;
}

/* The index may be a little old, so each of its entries is checked. */
static void add_opener(struct arena *arena, const struct open_file *file,
                       const struct descriptor *wanted, struct openers *openers)
{
    const char *link = arena_printf(arena, "/proc/%d/fd/%d", file->tid, file->number);
    struct file_identity found;

    if (!file_identify(link, wanted->path, &found)) {
        if (errno == ETIMEDOUT)
            openers->cut_short = "the file system of the file does not answer";
        return;
    }
    if (found.inode != wanted->inode || found.device != wanted->device)
        return;

    const char *info = procfs_read_all(arena, NULL, "/proc/%d/fdinfo/%d", file->tid, file->number);
    const char *flags = info ? procfs_field(info, "flags") : NULL;
    long mode = flags ? strtol(flags, NULL, 8) : O_PATH;
    if (mode & O_PATH)
        return;
    struct opener *opener = list_add(arena, &openers->list,
                                     (struct opener){ .pid = file->pid,
                                                      .number = file->number,
                                                      .reads = (mode & O_ACCMODE) != O_WRONLY,
                                                      .writes = (mode & O_ACCMODE) != O_RDONLY });
    /* Only holders have these lines. /proc/locks may name a process that has long since exited. */
    struct file_lock lock;
    while ((info = procfs_field(info, "lock")))
        if (parse_lock(info, &lock))
            list_add(arena, &opener->locks, lock);
}

const struct openers *live_openers(struct host *host, const struct descriptor *descriptor)
{
    struct live_host *live = (struct live_host *)host;
    uint64_t key = hash_word(descriptor->device, descriptor->inode);
    struct openers *openers = map_get(&live->openers, key);

    if (openers)
        return openers;
    if (!live->open_files.expires)
        index_everyone(live);
    openers = arena_new(&live->arena, struct openers);
    for (const struct open_file *file = map_get(&live->open_files.map, name_key(descriptor->path));
         file; file = file->next)
        add_opener(&live->arena, file, descriptor, openers);
    if (live->scan_cut_short)
        openers->cut_short = "this host has too many open descriptors to search them all in time";
    if (openers->cut_short)
        process_snapshot_note(
            descriptor->process,
            arena_printf(&live->arena, "a deadlock may have been missed: %s", openers->cut_short));
    openers->complete = !openers->cut_short && !hidden_process_could_inherit(live, openers);
    openers->certain = !openers->cut_short && !live->strangers_hidden;
    map_put(&live->arena, &live->openers, key, openers);
    return openers;
}

void live_descriptors_named(struct live_host *host, const char *name, struct descriptor_list *ret)
{
    if (!host->open_files.expires)
        index_everyone(host);
    for (const struct open_file *file = map_get(&host->open_files.map, name_key(name)); file;
         file = file->next)
        list_add(&host->arena, ret, (struct opener){ .pid = file->pid, .number = file->number });
}

bool live_same_open_file(const struct opener *a, const struct opener *b)
{
    return syscall(SYS_kcmp, a->pid, b->pid, KCMP_FILE, (long)a->number, (long)b->number) <= 0;
}
