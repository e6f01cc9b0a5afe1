// The parent waits on a pidfd for the child that has filled its pipe. Its other child is idle, and
// has no part in the wait.
// build: gcc -O2 -g {src} -o {exe}
// verdict: deadlock
// wait: parent child writer
// wait: writer pipe parent
#include "../case.h"
#include <sys/syscall.h>
#include <sys/wait.h>

int main(void) {
    enum { BY_PIDFD = 3 };
    siginfo_t info;
    int ends[2];
    if (!fork()) { name_thread("other"); for (;;) pause(); }
    name_thread("parent");
    check(!pipe(ends), "pipe");
    pid_t child = fork();
    if (!child) { name_thread("writer"); close(ends[0]); flood(ends[1]); _exit(0); }
    close(ends[1]);
    int pidfd = syscall(SYS_pidfd_open, child, 0);
    check(pidfd >= 0, "pidfd_open");
    say_ready();
    return waitid((idtype_t)BY_PIDFD, pidfd, &info, WEXITED);
}
