#include "inspector/capture/proc/last_resort.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/attributes.h"
#include "base/clock.h"
#include "base/linux.h"

/* In seconds; docs/limits.md states it. */
enum { LIMIT = 10 };

struct proc_access {
    _Atomic(const char *) what; /* null between accesses */
    _Atomic unsigned serial;
    _Atomic pid_t tid;
};

/* Of the main thread, and of the one short-lived thread that it may be waiting for. */
static struct proc_access accesses[2];
static _Thread_local struct proc_access *own;
static atomic_flag supervised = ATOMIC_FLAG_INIT;

static _Noreturn void give_up(const char *what)
{
    fprintf(stderr,
            "hangtrace: %s%s did not answer in %d s: a process is stuck in the kernel with one of "
            "its locks held, as on a dead NFS or FUSE mount; revive or abort that mount, or "
            "leave the process out\n",
            what[0] == '/' ? "" : "/proc/", what, LIMIT);
    exit(2);
}

/* Counts its own sleeps rather than reading the clock, which runs on while we are suspended. */
static void *supervise(__attribute__((unused)) void *argument)
{
    unsigned serials[COUNT_OF(accesses)] = { 0 }, waited[COUNT_OF(accesses)] = { 0 };

    for (;; clock_sleep(SECOND)) {
        for (size_t i = 0; i < COUNT_OF(accesses); i++) {
            const char *what = accesses[i].what;
            unsigned serial = accesses[i].serial;
            waited[i] = what && serial == serials[i] ? waited[i] + 1 : 0;
            serials[i] = serial;
            /* The tracer can be ended in the middle of a read. */
            if (waited[i] >= LIMIT && syscall(SYS_tgkill, getpid(), accesses[i].tid, 0) == 0)
                give_up(what);
        }
    }
    return NULL;
}

static void forget_after_fork(void)
{
    own = NULL;
    accesses[1].what = NULL;
    atomic_flag_clear(&supervised);
}

static void start_supervisor(void)
{
    sigset_t all, before;
    pthread_t supervisor;

    pthread_atfork(NULL, NULL, forget_after_fork);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (start_thread(&supervisor, supervise, NULL))
        pthread_detach(supervisor);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void last_resort_begin(const char *what)
{
    if (!own) {
        pid_t tid = own_thread_id();
        own = &accesses[tid != getpid()];
        own->tid = tid;
        if (!atomic_flag_test_and_set(&supervised))
            start_supervisor();
    }
    /* Each has one writer, and a full fence would cost a good part of a reading. */
    atomic_store_explicit(&own->serial, own->serial + 1, memory_order_release);
    atomic_store_explicit(&own->what, what, memory_order_release);
}

void last_resort_end(void)
{
    atomic_store_explicit(&own->what, NULL, memory_order_release);
}
