// "main" tries a mutex without a pause. "keeper" has it, and waits for what never comes.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy|spinning
// culprit: main
// never: spinlock
#include "../case.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;

static void *keep(void *arg) {
    name_thread("keeper");
    pthread_mutex_lock(&table_lock);
    pthread_barrier_wait(&taken);
    pause();
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&taken, NULL, 2);
    start(keep, NULL);
    pthread_barrier_wait(&taken);
    say_ready();
    while (pthread_mutex_trylock(&table_lock) != 0) {}
}
