// A process whose main thread keeps running, in the way that its first argument names.
//
//   spin         it waits for a flag
//   yield        the same, with sched_yield
//   retry        it reads an empty pipe that does not block, again and again
//   read         it reads /dev/urandom in large blocks, and prints "short" if one is cut
//
// With a second argument it runs the rest as a command, under a seccomp filter for perf_event_open.
//
//   refuse CMD   the call fails, as in a default Docker container
//   kill CMD     the call is fatal, as in a systemd service
//
// With "probe" it exits with 0 if it may sample the kernel with perf.
//
// build: gcc -O2 -g -pthread {src} -o {exe}
#include "../../cases/case.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

static atomic_int flag;

static void run_filtered(unsigned action, char **command)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = { sizeof steps / sizeof steps[0], steps };

    check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
    check(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0, "seccomp");
    check(execv(command[0], command) == 0, "exec");
}

NOINLINE static void keep_running(const char *way)
{
    static char block[32 << 20];
    int ends[2], source = open("/dev/urandom", O_RDONLY);

    check(source >= 0 && pipe2(ends, O_NONBLOCK) == 0, "descriptors");
    if (strcmp(way, "spin") == 0)
        while (!flag)
            continue;
    if (strcmp(way, "yield") == 0)
        while (!flag)
            sched_yield();
    if (strcmp(way, "retry") == 0)
        while (read(ends[0], block, 1) < 0)
            continue;
    while (!flag)
        if (read(source, block, sizeof block) != sizeof block)
            dprintf(STDOUT_FILENO, "short\n");
}

int main(int argc, char **argv)
{
    struct perf_event_attr clock = { .size = sizeof clock, .type = PERF_TYPE_SOFTWARE };

    check(argc > 1, "a way to run");
    if (strcmp(argv[1], "probe") == 0)
        return syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0) < 0;
    if (argc > 2)
        run_filtered(strcmp(argv[1], "kill") == 0 ? SECCOMP_RET_KILL_PROCESS
                                                  : SECCOMP_RET_ERRNO | EPERM,
                     argv + 2);
    name_thread("main");
    say_ready();
    keep_running(argv[1]);
    return 0;
}
