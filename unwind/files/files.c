#include "unwind/files/files.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/linux.h"
#include "unwind/files/file_worker.h"
#include "unwind/files/mounts.h"

int reopen_regular(int handle, uint64_t inode)
{
    struct stat status;
    char path[32];

    if (handle < 0 || fstat(handle, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode) || (inode && status.st_ino != inode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, a lease on the file would hold us up. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int open_handle(int root, const char *path, uint64_t resolve)
{
    struct linux_open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = resolve };

    if (root != AT_FDCWD)
        how.resolve |= LINUX_RESOLVE_IN_ROOT | LINUX_RESOLVE_NO_MAGICLINKS;
    int handle = (int)syscall(LINUX_OPENAT2, root, path, &how, sizeof how);
    /* Before Linux 5.6, and under seccomp filters of that age, a link can lead out of the root. */
    if (handle < 0 && !resolve && (errno == ENOSYS || errno == EPERM))
        handle =
            openat(root, path + (root == AT_FDCWD ? 0 : strspn(path, "/")), O_PATH | O_CLOEXEC);
    return handle;
}

bool identify_handle(int handle, struct file_identity *ret)
{
    struct linux_statx cached;
    struct stat status;

    /* DONT_SYNC keeps the server out of it, so this mostly works even if that is dead. */
    if (syscall(SYS_statx, handle, "", AT_EMPTY_PATH | LINUX_AT_STATX_DONT_SYNC,
                LINUX_STATX_TYPE | LINUX_STATX_INO | LINUX_STATX_SIZE, &cached) == 0) {
        *ret = (struct file_identity){ makedev(cached.device_major, cached.device_minor),
                                       cached.inode, (int64_t)cached.size, cached.mode };
        return true;
    }
    /* Before Linux 4.11 there is no statx. */
    if (fstat(handle, &status) != 0)
        return false;
    *ret = (struct file_identity){ status.st_dev, status.st_ino, status.st_size, status.st_mode };
    return true;
}

/* An O_PATH descriptor; or -1, with EAGAIN if the path may lead through a server's file system. */
static int look_up_without_blocking(const struct file_request *request)
{
    /* These links jump straight to a file that the kernel already holds. */
    if (request->is_proc_link)
        return open(request->path, O_PATH | O_CLOEXEC);

    const char *start = request->root ?: request->path[0] == '/' ? "/" : ".";
    CLEANUP(close_descriptor) int folder = open(start, O_PATH | O_CLOEXEC);
    int root = request->root ? folder : AT_FDCWD;
    if (folder < 0)
        return -1;
    int handle = open_handle(root, request->path, LINUX_RESOLVE_CACHED);
    if (handle >= 0 || errno == ENOENT)
        return handle;
    if (descriptor_is_local(folder))
        handle = open_handle(root, request->path, LINUX_RESOLVE_NO_XDEV);
    if (handle < 0 && errno != ENOENT)
        errno = EAGAIN;
    return handle;
}

int file_open(const struct file_request *request)
{
    mounts_refresh();

    CLEANUP(close_descriptor) int handle = look_up_without_blocking(request);
    if (handle < 0 && errno != EAGAIN)
        return -1;
    return handle >= 0 && descriptor_is_local(handle) ? reopen_regular(handle, request->inode)
                                                      : file_worker_open(request);
}

int file_open_regular(const char *path)
{
    return file_open(&(struct file_request){ .path = path });
}

int file_open_under(const char *root, const char *path)
{
    return file_open(&(struct file_request){ .root = root, .path = path });
}

int file_open_argument(const char *path)
{
    CLEANUP(close_descriptor) int handle = open(path, O_PATH | O_CLOEXEC);

    return reopen_regular(handle, 0);
}

bool file_identify(const char *link, const char *text, struct file_identity *ret)
{
    CLEANUP(close_descriptor) int handle = open(link, O_PATH | O_CLOEXEC);

    if (handle < 0)
        return false;
    mounts_refresh();
    /* What has no path, such as a pipe or a socket, belongs to the kernel itself. */
    return text[0] != '/' || descriptor_is_local(handle) ? identify_handle(handle, ret)
                                                         : file_worker_identify(link, ret);
}

static size_t page_size;

static void replace_lost_page(int number, siginfo_t *info, void *context)
{
    char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % page_size;

    (void)context;
    if (info->si_code == BUS_ADRERR &&
        mmap(page, page_size, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) != MAP_FAILED)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

void *file_map(int descriptor, size_t *size_ret)
{
    const struct sigaction action = { .sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO };
    struct stat status;

    if (fstat(descriptor, &status) != 0)
        return NULL;
    page_size = getpagesize();
    sigaction(SIGBUS, &action, NULL);
    *size_ret = status.st_size;
    void *bytes =
        mmap(NULL, *size_ret, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0);
    /* The target can offer a sparse file that is larger than any address space. */
    if (bytes == MAP_FAILED && errno == ENOMEM && status.st_size < (off_t)1 << 40)
        out_of_memory();
    return bytes == MAP_FAILED ? NULL : bytes;
}
