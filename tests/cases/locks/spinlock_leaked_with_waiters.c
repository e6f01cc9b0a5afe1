// A thread has exited with a spinlock. Each of its two waiters wants it once, so they cannot be
// taking turns.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: waiter0 spinlock -
// wait: waiter1 spinlock -

#include "../case.h"

static pthread_spinlock_t lock;

static void *leak(void *arg) {
    pthread_spin_lock(&lock);
    return arg;
}

static void *use_once(void *number) {
    name_numbered("waiter", number);
    pthread_spin_lock(&lock);
    pthread_spin_unlock(&lock);
    return NULL;
}

int main(void) {
    name_thread("main");
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_join(start(leak, NULL), NULL);
    for (intptr_t i = 0; i < 2; i++) start(use_once, (void *)i);
    say_ready();
    pause();
}
