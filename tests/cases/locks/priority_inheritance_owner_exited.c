// The owner of a priority-inheritance mutex has exited. The kernel refuses the next thread with
// ESRCH, and glibc parks it on a word in its own frame.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: abandoned
// wait: main mutex dead
// lock: main state_lock

#include "../case.h"

static pthread_mutex_t state_lock;

static void *careless_main(void *arg) {
    pthread_mutex_lock(&state_lock);
    return arg;
}

int main(void) {
    name_thread("main");
    init_inheriting_mutex(&state_lock);
    pthread_join(start(careless_main, NULL), NULL);
    say_ready();
    pthread_mutex_lock(&state_lock);
    return pthread_mutex_unlock(&state_lock);
}
