// As mutex_as_semaphore, but the timer is so slow that no watch would see the worker move.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: worker mutex -

#include "../case.h"

static pthread_mutex_t next_turn = PTHREAD_MUTEX_INITIALIZER;

static void *worker_main(void *arg) {
    name_thread("worker");
    pthread_mutex_lock(&next_turn);
    say_ready();
    for (;;) pthread_mutex_lock(&next_turn);
    return arg;
}

int main(void) {
    name_thread("main");
    start(worker_main, NULL);
    for (;;) {
        nap_ms(3600 * 1000);
        pthread_mutex_unlock(&next_turn);
    }
}
