// An event loop forgets to unlock before it waits, and a thread that wants the lock for something
// else never gets it. That is no taking of turns.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: saver mutex main
#include "../case.h"
#include <sys/epoll.h>

static pthread_mutex_t state_lock = PTHREAD_MUTEX_INITIALIZER;

static void *save(void *arg) {
    name_thread("saver");
    say_ready();
    pthread_mutex_lock(&state_lock);
    pthread_mutex_unlock(&state_lock);
    return arg;
}

int main(void) {
    struct epoll_event event;
    name_thread("main");
    pthread_mutex_lock(&state_lock);
    start(save, NULL);
    return epoll_wait(epoll_create1(0), &event, 1, -1) < 0;
}
