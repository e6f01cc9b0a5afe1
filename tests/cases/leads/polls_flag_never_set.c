// "worker" fails and leaves without setting `finished`, which "main" polls for. "metrics" ticks.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// culprit: main
// idle: metrics
// says: watching finished
#include "../case.h"

static volatile int finished;
static volatile unsigned long uptime;

static void *work(void *arg) {
    if (access("/no/such/input", R_OK) == 0) finished = 1;
    return arg;
}

static void *tick(void *arg) {
    name_thread("metrics");
    for (;; uptime++) usleep(20000);
    return arg;
}

int main(void) {
    name_thread("main");
    start(tick, NULL);
    pthread_join(start(work, NULL), NULL);
    say_ready();
    while (!finished) usleep(10000);
}
