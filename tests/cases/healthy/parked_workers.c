// Idle workers park on words of their own. Each marks its word with an atomic write and clears it
// when woken, much as a lock would be taken and released.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: asleep
// wait: worker* futex -

#include "../case.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>

enum { AWAKE, NOTIFIED, PARKED };
static atomic_int states[3];

NOINLINE static void park(atomic_int *state) {
    while (atomic_exchange(state, PARKED) != NOTIFIED)
        syscall(SYS_futex, state, FUTEX_WAIT_PRIVATE, PARKED, NULL, NULL, 0);
}

static void *worker_main(void *number) {
    name_numbered("worker", number);
    for (;;) {
        park(&states[(intptr_t)number]);
        atomic_store(&states[(intptr_t)number], AWAKE);
    }
    return NULL;
}

int main(void) {
    name_thread("main");
    for (intptr_t i = 0; i < 3; i++) start(worker_main, (void *)i);
    say_ready();
    pause();
}
