// The owner of a shared mutex is in another PID namespace, so the mutex records it as thread 1.
// Runs as root, or wherever unprivileged user namespaces are allowed.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: main mutex owner

#include "../case.h"

#include <sched.h>

int main(void) {
    name_thread("main");
    pthread_mutex_t *mutex =
        mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_barrier_t *taken = shared_barrier(2);
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &shared);
    check(unshare(CLONE_NEWPID) == 0 || unshare(CLONE_NEWUSER | CLONE_NEWPID) == 0, "unshare");
    if (fork() == 0) {
        name_thread("owner");
        pthread_mutex_lock(mutex);
        pthread_barrier_wait(taken);
        for (;;) pause();
    }
    pthread_barrier_wait(taken);
    say_ready();
    return pthread_mutex_lock(mutex);
}
