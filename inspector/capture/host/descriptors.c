/* What one live process's descriptors are. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/linux.h"
#include "base/strings.h"
#include "inspector/capture/host/live_host.h"
#include "inspector/capture/proc/procfs.h"
#include "unwind/files/files.h"
#include "unwind/files/mounts.h"

static const char *read_fdinfo(struct arena *arena, const struct descriptor *descriptor)
{
    const char *text = procfs_read_all(arena, NULL, "/proc/%d/fdinfo/%d",
                                       descriptor->process->living_tid, descriptor->number);

    return text ? text : "";
}

static void classify(struct arena *arena, struct descriptor *descriptor, unsigned mode)
{
    if (string_is(descriptor->path, "anon_inode:[timerfd]")) {
        const char *info = read_fdinfo(arena, descriptor);
        descriptor->type = DESCRIPTOR_TIMER;
        descriptor->armed = !string_starts_with(procfs_field(info, "it_value"), "(0, 0)") ||
                            !string_starts_with(procfs_field(info, "it_interval"), "(0, 0)");
    } else if (string_matches(descriptor->path, "anon_inode:[pidfd] pidfd:*")) {
        const char *pid = procfs_field(read_fdinfo(arena, descriptor), "Pid");
        descriptor->pid = pid ? (pid_t)strtol(pid, NULL, 10) : 0;
    } else if (S_ISFIFO(mode)) {
        descriptor->type = DESCRIPTOR_PIPE;
    } else if (S_ISSOCK(mode)) {
        descriptor->type = DESCRIPTOR_SOCKET;
    } else if (descriptor->path[0] == '/') {
        const char *position = procfs_field(read_fdinfo(arena, descriptor), "pos");
        descriptor->type = DESCRIPTOR_FILE;
        descriptor->position = position ? strtoll(position, NULL, 10) : 0;
    }
}

const struct descriptor *live_descriptor(struct host *host, const struct process_snapshot *process,
                                         int number)
{
    struct live_host *live = (struct live_host *)host;
    uint64_t key = (uint64_t)process->pid << 32 | (uint32_t)number;
    struct descriptor *descriptor = map_get(&live->descriptors, key);
    struct file_identity file;

    if (descriptor)
        return descriptor;
    char path[PATH_MAX];
    const char *link = arena_printf(&live->arena, "/proc/%d/fd/%d", process->living_tid, number);
    ssize_t length = readlink(link, path, sizeof path);
    if (length <= 0 || !file_identify(link, path, &file))
        return NULL;

    descriptor = arena_new(&live->arena, struct descriptor);
    *descriptor = (struct descriptor){
        .process = process,
        .number = number,
        .path = arena_strndup(&live->arena, path, length),
        .device = file.device,
        .inode = file.inode,
        .size = file.size,
    };
    classify(&live->arena, descriptor, file.mode);
    map_put(&live->arena, &live->descriptors, key, descriptor);
    return descriptor;
}

int borrow_descriptor(const struct descriptor *descriptor)
{
    CLEANUP(close_descriptor)
    int process = (int)syscall(LINUX_PIDFD_OPEN, descriptor->process->pid, 0);
    int copy = process < 0 ? -1 : (int)syscall(LINUX_PIDFD_GETFD, process, descriptor->number, 0);
    struct stat file;

    /* The number may stand for another file by now. */
    if (copy < 0 || (fstat(copy, &file) == 0 && file.st_ino == descriptor->inode))
        return copy;
    close(copy);
    errno = EBADF;
    return -1;
}

bool live_pipe_level(const struct descriptor *pipe, int *queued_ret, int *capacity_ret)
{
    /* Checking a borrowed FIFO would ask its file system, which may be dead. */
    CLEANUP(close_descriptor)
    int copy =
        pipe->path[0] == '/' && !device_is_local(pipe->device) ? -1 : borrow_descriptor(pipe);

    return copy >= 0 && ioctl(copy, FIONREAD, queued_ret) == 0 &&
           (*capacity_ret = fcntl(copy, F_GETPIPE_SZ)) > 0;
}

bool live_opens_fifo(const struct process_snapshot *process, pid_t tid)
{
    char function[64];

    return procfs_read(AT_FDCWD, function, sizeof function, "/proc/%d/task/%d/wchan", process->pid,
                       tid) &&
           string_matches(function, "wait_for_partner* fifo_open* pipe_wait*");
}

/* Each member has a line "tfd: 5 events: 19 data: ...", with the events in hexadecimal. */
bool live_epoll_members(struct host *host, const struct descriptor *epoll, struct watched_list *ret)
{
    struct arena *arena = &((struct live_host *)host)->arena;
    char *at = (char *)read_fdinfo(arena, epoll);

    if (!*at)
        return false;
    while ((at = (char *)procfs_field(at, "tfd"))) {
        int number = (int)strtol(at, &at, 10);
        const char *events = strstr(at, "events:");
        unsigned long mask = events ? strtoul(events + strlen("events:"), NULL, 16) : 0;
        list_add(arena, ret,
                 (struct watched_descriptor){ number, mask & EPOLLIN, mask & EPOLLOUT });
    }
    return true;
}
