/* Who else has a file open. The holder of a leaked pipe is often an orphan, so everyone is asked.
 */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/kcmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/strings.h"
#include "inspector/capture/live_host.h"
#include "inspector/capture/procfs.h"

static const int64_t scan_limit = 3 * SECOND;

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

static void index_descriptor(struct slow_index *index, struct open_file file)
{
    char link[64], path[PATH_MAX];

    snprintf(link, sizeof link, "/proc/%d/fd/%d", file.tid, file.number);
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (length <= 0)
        return;
    path[length] = '\0';
    file.next = map_get(&index->map, name_key(path));
    map_put(&index->arena, &index->map, name_key(path),
            arena_copy(&index->arena, &file, sizeof file));
}

/* False if the process is hidden from us. */
static bool index_process(struct slow_index *index, pid_t pid)
{
    CLEANUP(arena_deinit) struct arena scratch = { 0 };
    struct pid_list numbers = { 0 }, tids = { 0 };
    pid_t tid = pid;
    char byte;

    if (!procfs_list(&scratch, &numbers, "/proc/%d/fd", pid) && errno != ENOENT && errno != ESRCH) {
        /* Kernel threads and zombies belong to root, but have no command line and nothing open. */
        char command[2];
        if (!procfs_read(AT_FDCWD, command, sizeof command, "/proc/%d/cmdline", pid) || command[0])
            return false;
    }
    /* An exited main thread lists nothing. */
    if (!numbers.count && procfs_list(&scratch, &tids, "/proc/%d/task", pid) && tids.count > 1) {
        tid = tids.items[tids.items[0] == pid];
        if (!procfs_list(&scratch, &numbers, "/proc/%d/fd", tid) && errno == EACCES)
            return false;
    }
    if (numbers.count &&
        readlink(arena_printf(&scratch, "/proc/%d/fd/%d", tid, numbers.items[0]), &byte, 1) < 0 &&
        errno == EACCES)
        return false;
    list_each(number, &numbers)
        index_descriptor(index, (struct open_file){ NULL, pid, tid, *number });
    return true;
}

static bool read_process_stat(pid_t pid, struct task_stat *ret)
{
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(pid);

    return procfs_read_stat(tasks, pid, ret);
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
    int64_t start = clock_now();

    procfs_list(&host->arena, &everyone, "/proc");
    /* With the mount option hidepid, other users' processes are not even listed. */
    host->strangers_hidden = !everyone.count || everyone.items[0] != 1;
    host->youngest_hidden = host->strangers_hidden ? UINT64_MAX : 0;
    list_each(pid, &everyone) {
        if (clock_now() - start > scan_limit)
            host->youngest_hidden = UINT64_MAX;
        else if (!index_process(&host->open_files, *pid))
            note_hidden(host, *pid);
    }
    slow_index_keep(&host->open_files, start);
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
    char type[16], mode[16], first[24], last[24];

    if (sscanf(line, "%*s %15s %*s %15s %*s %*s %23s %23s", type, mode, first, last) != 4 ||
        !string_matches(type, "POSIX OFDLCK FLOCK"))
        return false;
    *ret = (struct file_lock){
        .type = type[0] == 'P'   ? LOCK_OF_PROCESS
                : type[0] == 'O' ? LOCK_OF_OPEN_FILE
                                 : LOCK_BY_FLOCK,
        .exclusive = string_is(mode, "WRITE"),
        .first = strtoll(first, NULL, 10),
        .last = string_is(last, "EOF") ? INT64_MAX : strtoll(last, NULL, 10),
    };
    return true;
}

/* The index may be a little old, so each of its entries is checked. */
static void add_opener(struct arena *arena, const struct open_file *file,
                       const struct descriptor *wanted, struct openers *openers)
{
    const char *link = arena_printf(arena, "/proc/%d/fd/%d", file->tid, file->number);
    struct statx found;

    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &found) != 0 ||
        found.stx_ino != wanted->inode ||
        makedev(found.stx_dev_major, found.stx_dev_minor) != wanted->device)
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
    openers->complete = !hidden_process_could_inherit(live, openers);
    openers->certain = !live->strangers_hidden;
    map_put(&live->arena, &live->openers, key, openers);
    return openers;
}

/* A kernel without kcmp cannot tell; then they count as the same, which accuses nobody. */
bool live_same_open_file(const struct opener *a, const struct opener *b)
{
    return syscall(SYS_kcmp, a->pid, b->pid, KCMP_FILE, (long)a->number, (long)b->number) <= 0;
}
