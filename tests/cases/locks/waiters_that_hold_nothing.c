// The holder never unlocks, so no thread may be named. Each waiter has two unlocks ahead of it in
// one frame: after locking again in the open, after doing so out of sight, or on exclusive paths.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled|spinning
// wait: again spinlock -
// wait: hidden spinlock -
// wait: either spinlock -

#include "../case.h"

static pthread_spinlock_t lock;
static volatile int count;

NOINLINE static void take(void) {
    pthread_spin_lock(&lock);
    count++;
}

static void (*volatile find_take)(void) = take;

static void *again(void *arg) {
    name_thread("again");
    pthread_spin_lock(&lock);
    pthread_spin_unlock(&lock);
    pthread_spin_lock(&lock);
    pthread_spin_unlock(&lock);
    return arg;
}

static void *hidden(void *arg) {
    name_thread("hidden");
    take();
    pthread_spin_unlock(&lock);
    ((void (*)(void))((uintptr_t)find_take + (getpid() < 0)))();
    pthread_spin_unlock(&lock);
    return arg;
}

static void *either(void *arg) {
    name_thread("either");
    pthread_spin_lock(&lock);
    volatile int early = rand() & 1;
    if (early) pthread_spin_unlock(&lock);
    count++;
    if (!early) pthread_spin_unlock(&lock);
    return arg;
}

int main(void) {
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&lock);
    start(again, NULL);
    start(hidden, NULL);
    start(either, NULL);
    say_ready();
    for (;;) pause();
}
