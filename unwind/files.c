#include "unwind/files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/attributes.h"

/* Turns an O_PATH descriptor, which it closes, into a readable one. */
static int reopen_regular(int path_descriptor)
{
    CLEANUP(close_descriptor) int handle = path_descriptor;
    struct stat status;
    char path[32];

    if (handle < 0 || fstat(handle, &status) != 0)
        return -1;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    snprintf(path, sizeof path, "/proc/self/fd/%d", handle);
    /* Without O_NONBLOCK, a lease on the file would hold us up. */
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

int file_open_regular(const char *path)
{
    return reopen_regular(open(path, O_PATH | O_CLOEXEC));
}

int file_open_under(const char *root, const char *path)
{
    struct open_how how = { .flags = O_PATH | O_CLOEXEC,
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    CLEANUP(close_descriptor) int directory = open(root, O_PATH | O_CLOEXEC);

    if (directory < 0)
        return -1;

    int handle = (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
    /* Before Linux 5.6, and under seccomp filters of that age, a link can lead out of the root. */
    if (handle < 0 && (errno == ENOSYS || errno == EPERM))
        handle = openat(directory, path + strspn(path, "/"), O_PATH | O_CLOEXEC);
    return reopen_regular(handle);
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
    return bytes == MAP_FAILED ? NULL : bytes;
}
