/*
 * What a thread waits for inside the kernel. Its file system may be dead or frozen, so paths are
 * worked out as text, from links and tables in /proc.
 */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/memory_lock.h"
#include "inspector/capture/proc/procfs.h"
#include "inspector/capture/proc/sleep_state.h"

static char *read_link(struct arena *arena, pid_t tid, const char *name)
{
    char text[PATH_MAX];
    ssize_t length = readlink(arena_printf(arena, "/proc/%d/%s", tid, name), text, sizeof text);

    return length > 0 && text[0] == '/' ? arena_strndup(arena, text, length) : NULL;
}

/* Takes out "." and "..". */
static const char *tidy_path(struct arena *arena, char *path)
{
    char *tidy = arena_alloc(arena, 1, strlen(path) + 2), *end = tidy;

    for (const char *part; (part = strsep(&path, "/"));) {
        if (string_is(part, "..") && end > tidy)
            *(end = strrchr(tidy, '/')) = '\0';
        else if (*part && !string_matches(part, ". .."))
            end = stpcpy(stpcpy(end, "/"), part);
    }
    return end > tidy ? tidy : "/";
}

static bool is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    return string_starts_with(path, folder) &&
           (length == 1 || !path[length] || path[length] == '/');
}

/* As the thread itself would name it; or null. */
static const char *find_path(struct arena *arena, pid_t tid, const struct file_argument *file)
{
    if (file->path && file->path[0] == '/')
        return tidy_path(arena, arena_strdup(arena, file->path));

    const char *root = read_link(arena, tid, "root");
    const char *start = read_link(
        arena, tid,
        file->descriptor == AT_FDCWD ? "cwd" : arena_printf(arena, "fd/%d", file->descriptor));
    if (!start)
        return NULL;
    if (root && is_within(start, root))
        start += strlen(root);
    return tidy_path(arena, arena_printf(arena, "%s/%s", start, file->path ? file->path : ""));
}

/* Blanks in the mount table are written as \040. */
static const char *unescape(char *text)
{
    char *end = text;

    for (const char *at = text; *at; at++) {
        bool escaped = at[0] == '\\' && strspn(at + 1, "01234567") >= 3;
        *end++ = (char)(escaped ? (at[1] - '0') << 6 | (at[2] - '0') << 3 | (at[3] - '0') : *at);
        at += escaped ? 3 : 0;
    }
    *end = '\0';
    return text;
}

/* "32 2 254:0 / / rw,relatime - ext4 /dev/vda rw" */
static bool parse_mount(char *line, struct kernel_wait *ret)
{
    enum { DEVICE = 2, POINT = 4 };
    char *fields[POINT + 1], *rest = strstr(line, " - ");

    if (!rest)
        return false;
    rest += strlen(" - ");
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!(fields[i] = strsep(&line, " ")))
            return false;

    char *minor_number;
    unsigned major_number = (unsigned)strtoul(fields[DEVICE], &minor_number, 10);
    ret->mount_type = strsep(&rest, " ");
    if (*minor_number != ':' || !rest)
        return false;
    ret->device = makedev(major_number, (unsigned)strtoul(minor_number + 1, NULL, 10));
    ret->mount_point = unescape(fields[POINT]);
    ret->mount_source = unescape(strsep(&rest, " "));
    ret->is_fuse = string_matches(ret->mount_type, "fuse fuse.* fuseblk fuseblk.*");
    return true;
}

static void find_mount(struct arena *arena, pid_t tid, struct kernel_wait *wait)
{
    char *table = procfs_read_all(arena, NULL, "/proc/%d/mountinfo", tid);
    const struct kernel_wait unmounted = *wait;
    struct kernel_wait mount = *wait, only_fuse = *wait;
    size_t fuse_mounts = 0;

    for (char *line; (line = strsep(&table, "\n"));) {
        if (!parse_mount(line, &mount))
            continue;
        if (mount.is_fuse && mount.device != only_fuse.device && !fuse_mounts++)
            only_fuse = mount;
        /* Of two mounts at one place, the later hides the earlier. */
        if (wait->path && is_within(wait->path, mount.mount_point) &&
            (!wait->mount_point || strlen(mount.mount_point) >= strlen(wait->mount_point)))
            *wait = mount;
    }
    /* It came there by a symbolic link, or by a page fault. */
    if (wait->cause == KERNEL_FUSE_REQUEST && !wait->is_fuse)
        *wait = fuse_mounts == 1 ? only_fuse : unmounted;
}

static bool command_names(struct arena *arena, pid_t pid, const char *mount_point)
{
    size_t size = 0;
    /* Reading a command line needs the address space, which a stuck daemon may keep locked. */
    const char *text =
        memory_answers(pid) ? procfs_read_all(arena, &size, "/proc/%d/cmdline", pid) : NULL;

    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
        if (string_is(find_path(arena, pid, &(struct file_argument){ AT_FDCWD, text + at }),
                      mount_point))
            return true;
    return false;
}

/* Only recent kernels say which mount an open /dev/fuse serves. */
static void find_daemons(struct live_host *host, struct kernel_wait *wait)
{
    struct arena *arena = &host->arena;
    struct descriptor_list open = { 0 };
    struct pid_list unattributed = { 0 };

    live_descriptors_named(host, "fuse", &open);
    list_each(item, &open) {
        const char *info =
            procfs_read_all(arena, NULL, "/proc/%d/fdinfo/%d", item->pid, item->number);
        const char *connection = info ? procfs_field(info, "fuse_connection") : NULL;
        if (!string_is(read_link(arena, item->pid, arena_printf(arena, "fd/%d", item->number)),
                       "/dev/fuse"))
            continue;
        struct pid_list *list = connection ? &wait->daemons : &unattributed;
        /* The number is the mount's device, in the kernel's own encoding. */
        if ((!connection ||
             strtoull(connection, NULL, 10) == (major(wait->device) << 20 | minor(wait->device))) &&
            !pid_list_has(list, item->pid))
            list_add(arena, list, item->pid);
    }
    wait->daemons_recorded = wait->daemons.count > 0;
    list_each(pid, &unattributed)
        if (!wait->daemons_recorded && command_names(arena, *pid, wait->mount_point))
            list_add(arena, &wait->daemons, *pid);
    if (!wait->daemons.count && unattributed.count == 1 && !host->strangers_hidden)
        wait->daemons = unattributed;
}

/* The lock functions themselves are left out of wchan, which shows their caller. */
static enum kernel_cause cause_of(const char *function, bool has_path)
{
    static const char takes_directory_lock[] =
        "filename_create* do_unlinkat* do_rmdir* filename_unlinkat* filename_rmdir* lock_rename* "
        "open_last_lookups* path_openat* lookup_open* lookup_slow* walk_component* iterate_dir* "
        "*start_dirop* *start_renaming* d_alloc_parallel*";

    if (sleeps_for_fuse(function))
        return KERNEL_FUSE_REQUEST;
    /* fork, exit and cgroups use such a semaphore too, but not in a call that names a file. */
    if (has_path && string_matches(function, "percpu_rwsem_wait* *sb_start_write*"))
        return KERNEL_FROZEN_FILE_SYSTEM;
    return has_path && string_matches(function, takes_directory_lock) ? KERNEL_DIRECTORY_LOCK
                                                                      : KERNEL_OTHER;
}

const struct kernel_wait *live_kernel_wait(struct host *host,
                                           const struct process_snapshot *process, pid_t tid,
                                           const struct file_argument *file)
{
    struct live_host *live = (struct live_host *)host;
    struct arena *arena = &live->arena;
    struct kernel_wait *wait = arena_new(arena, struct kernel_wait);
    const char *function =
        procfs_read_all(arena, NULL, "/proc/%d/task/%d/wchan", process->pid, tid);
    CLEANUP(close_descriptor) int tasks = procfs_open_tasks(process->pid);
    struct task_stat stat;

    /* A snapshot's state is read before its system call, and may belong to an earlier one. */
    if (!sleeps_for_fuse(function) && (!procfs_read_stat(tasks, tid, &stat) || stat.state != 'D'))
        return NULL;
    wait->function = function && *function && !string_is(function, "0") ? function : NULL;
    wait->path = file ? find_path(arena, tid, file) : NULL;
    wait->cause = cause_of(wait->function, wait->path);
    if (wait->path || wait->cause == KERNEL_FUSE_REQUEST)
        find_mount(arena, tid, wait);
    if (wait->cause == KERNEL_FROZEN_FILE_SYSTEM &&
        string_matches(wait->mount_type, "cgroup* proc sysfs"))
        wait->cause = KERNEL_OTHER;
    if (wait->is_fuse)
        find_daemons(live, wait);
    return wait;
}
