// Two threads close a cycle of priority-inheritance mutexes at the same moment, so the kernel
// refuses both, and no system call points at either mutex. To make that race certain, a seccomp
// filter gives the kernel's answer, and each thread leaves the kernel's mark on the word.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: left mutex right
// wait: right mutex left
// wait: main join left
// cycle: left right
// lock: left lock_b
// lock: right lock_a

#include "../case.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/syscall.h>

enum { LOCK_PI2 = 13 };

static pthread_mutex_t lock_a, lock_b;
static pthread_barrier_t all_hold_one;

static void refuse_inheriting_locks(void) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_futex, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
        BPF_JUMP(BPF_JMP | BPF_JEQ, FUTEX_LOCK_PI | FUTEX_PRIVATE_FLAG, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ, LOCK_PI2 | FUTEX_PRIVATE_FLAG, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EDEADLK),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    check(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "prctl");
    check(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter), "seccomp");
}

NOINLINE static void take_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    pthread_mutex_lock(first);
    pthread_barrier_wait(&all_hold_one);
    __atomic_fetch_or((unsigned *)second, FUTEX_WAITERS, __ATOMIC_RELAXED);
    pthread_mutex_lock(second);
    pthread_mutex_unlock(second);
    pthread_mutex_unlock(first);
}

static void *left_main(void *arg) {
    name_thread("left");
    take_both(&lock_a, &lock_b);
    return arg;
}

static void *right_main(void *arg) {
    name_thread("right");
    take_both(&lock_b, &lock_a);
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_mutexattr_t inherit;
    pthread_mutexattr_init(&inherit);
    pthread_mutexattr_setprotocol(&inherit, PTHREAD_PRIO_INHERIT);
    pthread_mutex_init(&lock_a, &inherit);
    pthread_mutex_init(&lock_b, &inherit);
    pthread_barrier_init(&all_hold_one, NULL, 3);
    refuse_inheriting_locks();
    pthread_t left = start(left_main, NULL);
    start(right_main, NULL);
    pthread_barrier_wait(&all_hold_one);
    say_ready();
    return pthread_join(left, NULL) != 0;
}
