// The holder never unlocks, so no thread may be named. Each waiter has two unlocks ahead of it:
// after locking again in the open, after doing so out of sight, on exclusive paths, or as in
// std::lock, where one frame backs off and tries again and its caller unlocks.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled|spinning
// wait: again spinlock -
// wait: hidden spinlock -
// wait: either spinlock -
// wait: polite spinlock -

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

static volatile int other_is_taken = 1;

NOINLINE static void take_both(void) {
    pthread_spin_lock(&lock);
    while (other_is_taken) {
        pthread_spin_unlock(&lock);
        count++;
        pthread_spin_lock(&lock);
    }
}

static void *polite(void *arg) {
    name_thread("polite");
    take_both();
    pthread_spin_unlock(&lock);
    return arg;
}

int main(void) {
    pthread_spin_init(&lock, PTHREAD_PROCESS_PRIVATE);
    pthread_spin_lock(&lock);
    start(again, NULL);
    start(hidden, NULL);
    start(either, NULL);
    start(polite, NULL);
    say_ready();
    for (;;) pause();
}
