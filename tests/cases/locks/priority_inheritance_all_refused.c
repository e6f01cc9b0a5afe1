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

typedef pthread_mutex_t lock_t;

static void acquire(lock_t *lock) {
    unsigned *word = (unsigned *)lock;
    if (__atomic_load_n(word, __ATOMIC_RELAXED))
        __atomic_fetch_or(word, FUTEX_WAITERS, __ATOMIC_RELAXED);
    pthread_mutex_lock(lock);
}

static void release(lock_t *lock) { pthread_mutex_unlock(lock); }

#include "two_locks.h"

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

__attribute__((constructor)) static void set_up(void) {
    init_inheriting_mutex(&lock_a);
    init_inheriting_mutex(&lock_b);
    refuse_inheriting_locks();
}
