// The twins of loops that get nowhere: one counts in memory between library calls, one checks for a
// key as it computes, one follows a file that does not grow, and one tries the first one's mutex.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// leads: none
#include "../case.h"
#include <fcntl.h>

static pthread_mutex_t busy_lock = PTHREAD_MUTEX_INITIALIZER;
static volatile unsigned long total;
static volatile int stop;

static void *try_often(void *arg) {
    while (pthread_mutex_trylock(&busy_lock) != 0) usleep(5000);
    return arg;
}

static void *count(void *arg) {
    int (*volatile magnitude)(int) = abs;
    pthread_mutex_lock(&busy_lock);
    start(try_often, NULL);
    while (!stop) total += magnitude(-1);
    return arg;
}

static void *simulate(void *arg) {
    int keys = open("/dev/null", O_RDONLY);
    for (char key; read(keys, &key, 1) < 1;)
        for (volatile int step = 0; step < 500000; step++) {}
    return arg;
}

static void *follow(void *arg) {
    int log = open("/dev/null", O_RDONLY);
    for (char byte; read(log, &byte, 1) < 1;) usleep(200);
    return arg;
}

int main(void) {
    start(count, NULL);
    start(simulate, NULL);
    start(follow, NULL);
    say_ready();
    while (!stop) usleep(10000);
}
