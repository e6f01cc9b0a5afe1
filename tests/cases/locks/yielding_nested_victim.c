// "victim" waits for the outer of two hand-made spinlocks. On paper it then waits for the inner one
// too, before its code shows that the first is a lock.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: victim spinlock main

#include "../case.h"

#include <sched.h>
#include <stdatomic.h>

static atomic_int outer, inner;

static void take(atomic_int *word) {
    while (atomic_exchange(word, 1)) sched_yield();
}

static void *take_both(void *arg) {
    name_thread("victim");
    say_ready();
    take(&outer);
    take(&inner);
    inner = 0;
    outer = 0;
    return arg;
}

int main(void) {
    name_thread("main");
    take(&outer);
    take(&inner);
    start(take_both, NULL);
    pause();
    inner = 0;
    outer = 0;
}
