// A process that is awkward to look at, in the way that its argument names. It always has a thread
// named "sleeper" in pause().
//
//   plain        nothing more
//   undumpable   it has called prctl(PR_SET_DUMPABLE, 0)
//   traced       a child process traces all its threads
//   vfork        "forker" is in state D, in vfork
//   epoll        "poller" is in epoll_wait, and prints "interrupted" if that ever returns
//   ticking      "ticker" wakes every millisecond
//   zombie       it has a child named "corpse" that has exited
//
// build: gcc -O2 -g -pthread {src} -o {exe}
#include "../../cases/case.h"

#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

static pthread_barrier_t started;
static pid_t sleeper_id;

NOINLINE static void *sleep_for_ever(void *name)
{
    name_thread(name);
    sleeper_id = gettid();
    pthread_barrier_wait(&started);
    for (;;)
        pause();
}

NOINLINE static void *poll_for_ever(void *name)
{
    struct epoll_event event;

    name_thread(name);
    for (int set = epoll_create1(0);; dprintf(STDOUT_FILENO, "interrupted\n"))
        epoll_wait(set, &event, 1, -1);
}

NOINLINE static void *tick_for_ever(void *name)
{
    name_thread(name);
    for (;;)
        nap_ms(1);
}

static int never_exec(__attribute__((unused)) void *nothing)
{
    return pause();
}

NOINLINE static void *wait_in_vfork(void *name)
{
    static char stack[1 << 16] __attribute__((aligned(16)));

    name_thread(name);
    check(clone(never_exec, stack + sizeof stack, CLONE_VFORK | SIGCHLD, NULL) > 0, "clone");
    return NULL;
}

static void be_traced(void)
{
    pthread_barrier_t *attached = shared_barrier(2);

    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    if (fork() == 0) {
        name_thread("debugger");
        check(ptrace(PTRACE_SEIZE, getppid(), 0, 0) == 0, "ptrace");
        check(ptrace(PTRACE_SEIZE, sleeper_id, 0, 0) == 0, "ptrace");
        pthread_barrier_wait(attached);
        pause();
    }
    pthread_barrier_wait(attached);
}

static void leave_zombie(void)
{
    siginfo_t info;

    if (fork() == 0) {
        name_thread("corpse");
        _exit(0);
    }
    waitid(P_ALL, 0, &info, WEXITED | WNOWAIT);
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "plain";

    pthread_barrier_init(&started, NULL, 2);
    start(sleep_for_ever, "sleeper");
    pthread_barrier_wait(&started);
    if (strcmp(way, "undumpable") == 0)
        prctl(PR_SET_DUMPABLE, 0);
    if (strcmp(way, "traced") == 0)
        be_traced();
    if (strcmp(way, "vfork") == 0)
        start(wait_in_vfork, "forker");
    if (strcmp(way, "epoll") == 0)
        start(poll_for_ever, "poller");
    if (strcmp(way, "ticking") == 0)
        start(tick_for_ever, "ticker");
    if (strcmp(way, "zombie") == 0)
        leave_zombie();
    say_ready();
    return pause();
}
