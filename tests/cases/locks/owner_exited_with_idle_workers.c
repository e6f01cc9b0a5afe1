// The owner of a mutex has exited. The idle workers each have an unlock of it ahead of them, but
// only after their wait on a condition has taken it again, so it is abandoned all the same.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: abandoned
// wait: main mutex dead

#include "../case.h"

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;
static volatile int idle_workers;

static void *worker_main(void *timed) {
    name_thread("worker");
    pthread_mutex_lock(&queue_lock);
    idle_workers++;
    if (timed)
        pthread_cond_timedwait(&queue_filled, &queue_lock, &(struct timespec){time(NULL) + 3600, 0});
    else
        pthread_cond_wait(&queue_filled, &queue_lock);
    pthread_mutex_unlock(&queue_lock);
    return NULL;
}

static void *careless_main(void *arg) {
    pthread_mutex_lock(&queue_lock);
    return arg;
}

int main(void) {
    name_thread("main");
    start(worker_main, NULL);
    start(worker_main, "timed");
    while (idle_workers < 2) nap_ms(1);
    pthread_join(start(careless_main, NULL), NULL);
    say_ready();
    return pthread_mutex_lock(&queue_lock);
}
