// Two processes have two threads each that wait for one shared mutex, whose holder sleeps in a
// third. All four wait for the mutex itself: none is behind another.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: waiter* mutex holder
// says: 4 threads wait for
// never: stuck behind

#include "../case.h"

static pthread_mutex_t *mutex;

static void *wait_for_mutex(void *number) {
    name_numbered("waiter", number);
    pthread_mutex_lock(mutex);
    return NULL;
}

int main(void) {
    pthread_mutexattr_t shared;
    mutex = mmap(NULL, sizeof *mutex, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    check(mutex != MAP_FAILED, "mmap");
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &shared);
    pthread_mutex_lock(mutex);
    for (intptr_t i = 0; i < 4; i += 2) {
        if (fork() == 0) {
            start(wait_for_mutex, (void *)i);
            wait_for_mutex((void *)(i + 1));
        }
    }
    name_thread("holder");
    say_ready();
    for (;;) pause();
}
