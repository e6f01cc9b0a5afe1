#include "unwind/files/file_worker.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/map.h"
#include "unwind/files/mounts.h"

/* docs/limits.md states these. */
enum { TICK_MS = 100, SILENT_TICKS = 20, REQUEST_TICKS = 300 };
static const int64_t retry_after = 60 * SECOND;
static const off_t largest_copy = (off_t)2 << 30;
enum { MOST_TIMEOUTS = 4, KEPT_COPIES = 256, COPY_STEP = 128 << 10 };

/* What both processes see. The socket only signals, and carries the resulting descriptor. */
struct exchange {
    bool identify_only, local_only;
    char root[PATH_MAX], path[PATH_MAX];
    uint64_t inode;

    _Atomic uint64_t device; /* of the file system that the worker has reached */
    _Atomic unsigned steps;  /* goes up whenever it gets anywhere */

    int error;
    bool lacks_memory; /* `error` cannot tell: a FUSE daemon may answer ENOMEM */
    struct file_identity identity;
};

static struct {
    pid_t pid, parent;
    int socket;
    struct exchange *exchange; /* null if there is no worker */
} worker;

/* The latest workers that SIGKILL has not ended. */
static pid_t stuck_workers[4 * MOST_TIMEOUTS];
static size_t stuck_count;

/* The file systems that did not answer. Each timeout ends a worker, so the next inherits this. */
static struct {
    uint64_t devices[MOST_TIMEOUTS];
    size_t count;
    int64_t expires;
} silent;

struct descriptor_message {
    struct msghdr header;
    struct iovec body;
    char byte;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
};

static void message_init(struct descriptor_message *message)
{
    *message = (struct descriptor_message){
        .header = { .msg_iov = &message->body,
                    .msg_iovlen = 1,
                    .msg_control = message->control,
                    .msg_controllen = sizeof message->control },
        .body = { &message->byte, 1 },
    };
}

static int fail_with(int error)
{
    errno = error;
    return -1;
}

/* The worker's side. */

/* Records which file system we are about to ask. False if that one is known not to answer. */
static bool enter(struct exchange *exchange, int handle)
{
    struct file_identity identity;

    if (!identify_handle(handle, &identity))
        return true;
    exchange->device = identity.device;
    exchange->steps++;
    for (size_t i = 0; i < silent.count; i++)
        if (silent.devices[i] == identity.device && !device_is_local(identity.device))
            return false;
    return true;
}

/* Goes one folder at a time, so that a wait is put down to the right file system. */
static int walk(struct exchange *exchange)
{
    CLEANUP(close_descriptor)
    int root = exchange->root[0] ? open(exchange->root, O_PATH | O_CLOEXEC) : -1;
    char *end = exchange->path;

    if (exchange->root[0] && root < 0)
        return -1;
    if (root >= 0 && !enter(exchange, root))
        return fail_with(ETIMEDOUT);
    for (;;) {
        end = strchrnul(end + 1, '/');
        char after = *end;
        *end = '\0';
        int handle = open_handle(root < 0 ? AT_FDCWD : root, exchange->path, 0);
        *end = after;
        if (handle < 0)
            return -1;
        bool answers = enter(exchange, handle);
        if (answers && !after)
            return handle;
        close(handle);
        if (!answers)
            return fail_with(ETIMEDOUT);
    }
}

static int copy_to_memory(struct exchange *exchange, int file, off_t size)
{
    static char bytes[COPY_STEP];
    int copy = size > largest_copy ? fail_with(EFBIG) : memfd_create("hangtrace", MFD_CLOEXEC);
    ssize_t got = 0;

    for (off_t done = 0; copy >= 0 && done < size; done += got) {
        got = read(file, bytes, sizeof bytes);
        exchange->steps++;
        if (!got)
            break;
        exchange->lacks_memory = got > 0 && pwrite(copy, bytes, got, done) < 0;
        if (got < 0 || exchange->lacks_memory) {
            exchange->lacks_memory &= errno != EFBIG; /* that is from `ulimit -f` */
            close(copy);
            return -1;
        }
    }
    return copy;
}

/* The same file gives the same copy, so that the caller can tell that it has seen it before. */
static int find_copy(struct exchange *exchange, int file)
{
    static struct {
        uint64_t key;
        int descriptor;
    } copies[KEPT_COPIES];
    static size_t count;
    struct stat status;

    if (fstat(file, &status) != 0)
        return -1;
    const uint64_t facts[] = { status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                               status.st_mtim.tv_nsec };
    uint64_t key = hash_bytes(0, facts, sizeof facts);
    for (size_t i = 0; i < count; i++)
        if (copies[i].key == key)
            return reopen_regular(copies[i].descriptor, 0);

    int copy = copy_to_memory(exchange, file, status.st_size);
    if (copy < 0 || count == KEPT_COPIES)
        return copy;
    copies[count].key = key;
    copies[count++].descriptor = copy;
    return reopen_regular(copy, 0);
}

/* The caller must never hold a file that has a server: even closing one waits for it. */
static int open_for_caller(struct exchange *exchange)
{
    CLEANUP(close_descriptor) int handle = walk(exchange);
    struct statfs system;

    if (handle < 0 || fstatfs(handle, &system) != 0)
        return -1;
    if (file_system_is_local(system.f_type))
        return reopen_regular(handle, exchange->inode);
    if (exchange->local_only)
        return fail_with(EREMOTE);
    CLEANUP(close_descriptor) int file = reopen_regular(handle, exchange->inode);
    return file < 0 ? -1 : find_copy(exchange, file);
}

static void answer(int socket, struct exchange *exchange)
{
    CLEANUP(close_descriptor)
    int result = exchange->identify_only ? open(exchange->path, O_PATH | O_CLOEXEC)
                                         : open_for_caller(exchange);
    bool done =
        result >= 0 && (!exchange->identify_only || identify_handle(result, &exchange->identity));
    struct descriptor_message message;

    exchange->error = done ? 0 : errno ?: EIO;
    message_init(&message);
    if (done && !exchange->identify_only) {
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
        *rights = (struct cmsghdr){ .cmsg_len = CMSG_LEN(sizeof result),
                                    .cmsg_level = SOL_SOCKET,
                                    .cmsg_type = SCM_RIGHTS };
        memcpy(CMSG_DATA(rights), &result, sizeof result);
    } else {
        message.header.msg_controllen = 0;
    }
    sendmsg(socket, &message.header, MSG_NOSIGNAL);
}

/* As closefrom() does in glibc 2.34. It allocates nothing, since we were forked from threads. */
static void close_all_but_stdin(void)
{
    struct dirent entries[16];
    long size;

    close(STDOUT_FILENO);
    close(STDERR_FILENO);
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    while ((size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const struct dirent *entry = (void *)((char *)entries + at);
            int descriptor = (int)strtol(entry->d_name, NULL, 10);
            if (descriptor > STDIN_FILENO && descriptor != folder)
                close(descriptor);
            at += entry->d_reclen;
        }
    }
    close(folder);
}

static _Noreturn void serve(int socket, struct exchange *exchange)
{
    sigset_t all;
    char byte;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    /* If we get stuck, whoever reads hangtrace's output must still see it end. */
    dup2(socket, STDIN_FILENO);
    close_all_but_stdin();
    while (read(STDIN_FILENO, &byte, 1) == 1)
        answer(STDIN_FILENO, exchange);
    _exit(0);
}

/* The caller's side. */

static bool is_our_child(pid_t pid)
{
    siginfo_t info;

    return waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static void stop_worker(void)
{
    enum { MOST_WAITS = 100 };

    if (!worker.exchange)
        return;
    /* After a fork, the worker is still the parent's. One that is stuck is left to init. */
    if (worker.parent == getpid() && waitpid(worker.pid, NULL, WNOHANG) == 0) {
        kill(worker.pid, SIGKILL);
        for (int i = 0; i < MOST_WAITS && waitpid(worker.pid, NULL, WNOHANG) == 0; i++)
            clock_sleep(200 * MICROSECOND);
        if (is_our_child(worker.pid))
            stuck_workers[stuck_count++ % COUNT_OF(stuck_workers)] = worker.pid;
    }
    close(worker.socket);
    munmap(worker.exchange, sizeof *worker.exchange);
    worker.exchange = NULL;
}

static bool start_worker(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    if (!worker.parent)
        atexit(stop_worker);
    worker.exchange = mapped(mmap(NULL, sizeof *worker.exchange, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    worker.parent = getpid();
    worker.socket = ends[0];
    worker.pid = fork();
    if (worker.pid == 0)
        serve(ends[1], worker.exchange);
    int cause = errno;
    close(ends[1]);
    if (worker.pid > 0)
        return true;
    if (cause == ENOMEM)
        out_of_memory();
    worker.parent = -1;
    stop_worker();
    errno = cause;
    return false;
}

/* Gives a worker's exchange to fill in; or null, with errno set. */
static struct exchange *begin_request(void)
{
    bool forgiven = silent.count && clock_now() > silent.expires;

    if (forgiven)
        silent.count = 0;
    if (forgiven || worker.parent != getpid())
        stop_worker();
    if (silent.count == MOST_TIMEOUTS) {
        errno = ETIMEDOUT;
        return NULL;
    }
    return worker.exchange || start_worker() ? worker.exchange : NULL;
}

/* Counts ticks rather than reading the clock, which runs on while we are suspended. */
static bool await_answer(const struct exchange *exchange)
{
    struct pollfd answer = { .fd = worker.socket, .events = POLLIN };
    unsigned steps = exchange->steps;

    for (int ticks = 0, quiet = 0; ticks < REQUEST_TICKS && quiet < SILENT_TICKS; ticks++) {
        if (poll(&answer, 1, TICK_MS) == 1)
            return true;
        quiet = exchange->steps == steps ? quiet + 1 : 0;
        steps = exchange->steps;
    }
    return false;
}

/* Gives the descriptor that came back, or 0 if none was asked for; or -1, with errno set. */
static int finish_request(struct exchange *exchange)
{
    struct descriptor_message message;
    int descriptor = 0;

    exchange->device = 0;
    send(worker.socket, "", 1, MSG_NOSIGNAL);
    if (!await_answer(exchange)) {
        silent.devices[silent.count++] = exchange->device;
        silent.expires = clock_now() + retry_after;
        stop_worker();
        return fail_with(ETIMEDOUT);
    }
    message_init(&message);
    if (recvmsg(worker.socket, &message.header, MSG_CMSG_CLOEXEC) != 1) {
        stop_worker();
        return fail_with(EIO);
    }
    if (exchange->lacks_memory)
        out_of_memory();
    if (exchange->error)
        return fail_with(exchange->error);

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message.header);
    if (rights)
        memcpy(&descriptor, CMSG_DATA(rights), sizeof descriptor);
    return rights || exchange->identify_only ? descriptor : fail_with(EMFILE);
}

int file_worker_open(const struct file_request *request)
{
    if (!request->path[0] || strlen(request->path) >= PATH_MAX)
        return fail_with(ENOENT);

    struct exchange *exchange = begin_request();
    if (!exchange)
        return -1;
    snprintf(exchange->root, sizeof exchange->root, "%s", request->root ?: "");
    snprintf(exchange->path, sizeof exchange->path, "%s", request->path);
    exchange->inode = request->inode;
    exchange->local_only = request->local_only;
    exchange->identify_only = false;
    return finish_request(exchange);
}

bool file_worker_identify(const char *link, struct file_identity *ret)
{
    struct exchange *exchange = begin_request();

    if (!exchange)
        return false;
    snprintf(exchange->path, sizeof exchange->path, "%s", link);
    exchange->identify_only = true;
    if (finish_request(exchange) < 0)
        return false;
    *ret = exchange->identity;
    return true;
}

bool is_file_worker(pid_t pid)
{
    for (size_t i = 0; i < COUNT_OF(stuck_workers); i++)
        if (stuck_workers[i] == pid && is_our_child(pid))
            return true;
    return worker.exchange && worker.pid == pid;
}
