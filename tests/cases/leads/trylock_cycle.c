// Opposite lock orders, "made safe" by trylock. But "right" keeps its first lock while it retries.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: right mutex left
// wait: left mutex right
// lock: right lock_a
// culprit: right left
// never: spinlock
#include "../case.h"

static pthread_mutex_t lock_a = PTHREAD_MUTEX_INITIALIZER, lock_b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

static void *left(void *arg) {
    name_thread("left");
    pthread_mutex_lock(&lock_a);
    pthread_barrier_wait(&both_hold);
    say_ready();
    pthread_mutex_lock(&lock_b);
    return arg;
}

static void *right(void *arg) {
    name_thread("right");
    pthread_mutex_lock(&lock_b);
    pthread_barrier_wait(&both_hold);
    while (pthread_mutex_trylock(&lock_a) != 0) usleep(1000);
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&both_hold, NULL, 2);
    start(right, NULL);
    return pthread_join(start(left, NULL), NULL);
}
