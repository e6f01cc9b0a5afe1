// Threads fight over a spinlock made of one exchange, and others retry a compare-and-swap on a
// counter (all at the lowest priority). Each is nearly always seen just after a failed try.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy

#include "../case.h"

#include <stdatomic.h>
#include <sys/resource.h>

static atomic_int lock;
static volatile unsigned long guarded;
static atomic_ulong counter;

static void *take_turns(void *number) {
    name_numbered("locker", number);
    setpriority(PRIO_PROCESS, 0, 19);
    for (;;) {
        while (atomic_exchange(&lock, 1)) continue;
        for (int i = 0; i < 100; i++) guarded++;
        lock = 0;
    }
    return NULL;
}

static void *count(void *number) {
    name_numbered("counter", number);
    setpriority(PRIO_PROCESS, 0, 19);
    for (;;) {
        unsigned long seen = counter;
        while (!atomic_compare_exchange_weak(&counter, &seen, seen + 1)) continue;
    }
    return NULL;
}

int main(void) {
    name_thread("main");
    for (intptr_t i = 0; i < 3; i++) start(take_turns, (void *)i);
    for (intptr_t i = 0; i < 2; i++) start(count, (void *)i);
    say_ready();
    pause();
}
