// Six threads fight over a spinlock (at the lowest priority). Each is nearly always seen spinning,
// with the same registers.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy

#include "../case.h"

#include <sys/resource.h>

static pthread_spinlock_t counter_lock;
static volatile unsigned long counter;

static void *worker_main(void *number) {
    name_numbered("worker", number);
    setpriority(PRIO_PROCESS, 0, 19);
    for (;;) {
        pthread_spin_lock(&counter_lock);
        for (int i = 0; i < 100; i++) counter++;
        pthread_spin_unlock(&counter_lock);
    }
    return NULL;
}

int main(void) {
    name_thread("main");
    pthread_spin_init(&counter_lock, PTHREAD_PROCESS_PRIVATE);
    for (intptr_t i = 0; i < 6; i++) start(worker_main, (void *)i);
    say_ready();
    pause();
}
