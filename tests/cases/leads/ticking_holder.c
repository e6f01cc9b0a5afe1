// "flusher" keeps `store_lock` while it waits for an answer, waking ten times a second to no effect.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: main mutex flusher
// culprit: flusher
#include "../case.h"

static pthread_mutex_t store_lock = PTHREAD_MUTEX_INITIALIZER, reply_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t replied = PTHREAD_COND_INITIALIZER;
static pthread_barrier_t taken;

static void *flush(void *arg) {
    name_thread("flusher");
    pthread_mutex_lock(&store_lock);
    pthread_barrier_wait(&taken);
    pthread_mutex_lock(&reply_lock);
    for (struct timespec until;; pthread_cond_timedwait(&replied, &reply_lock, &until)) {
        clock_gettime(CLOCK_REALTIME, &until);
        until.tv_sec += (until.tv_nsec + 100000000) / 1000000000;
        until.tv_nsec = (until.tv_nsec + 100000000) % 1000000000;
    }
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&taken, NULL, 2);
    start(flush, NULL);
    pthread_barrier_wait(&taken);
    say_ready();
    return pthread_mutex_lock(&store_lock);
}
