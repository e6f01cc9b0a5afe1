// Threads wait on a semaphore and a condition variable in their own frames, each while it holds a
// priority-inheritance mutex. Neither has been parked by glibc for locking that mutex again.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: counter semaphore -
// wait: sleeper condvar -

#include "../case.h"

#include <semaphore.h>

static pthread_mutex_t counter_lock, sleeper_lock, inner = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t all_hold;

static void *counter_main(void *lock) {
    sem_t work;
    name_thread("counter");
    sem_init(&work, 0, 0);
    pthread_mutex_lock(lock);
    pthread_barrier_wait(&all_hold);
    sem_wait(&work);
    pthread_mutex_unlock(lock);
    return NULL;
}

static void *sleeper_main(void *lock) {
    pthread_cond_t work = PTHREAD_COND_INITIALIZER;
    name_thread("sleeper");
    pthread_mutex_lock(lock);
    pthread_mutex_lock(&inner);
    pthread_barrier_wait(&all_hold);
    pthread_cond_wait(&work, &inner);
    pthread_mutex_unlock(lock);
    return NULL;
}

int main(void) {
    init_inheriting_mutex(&counter_lock);
    init_inheriting_mutex(&sleeper_lock);
    pthread_barrier_init(&all_hold, NULL, 3);
    start(counter_main, &counter_lock);
    start(sleeper_main, &sleeper_lock);
    pthread_barrier_wait(&all_hold);
    say_ready();
    for (;;) nap_ms(20);
}
