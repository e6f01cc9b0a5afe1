// An idle daemon, whose main thread polls a flag that its handler of SIGTERM sets.
// build: gcc -O2 -g {src} -o {exe}
// verdict: healthy
// leads: none
#include "../case.h"
#include <signal.h>

static volatile sig_atomic_t stopping;

static void stop(int number) { stopping = number; }

int main(void) {
    signal(SIGTERM, stop);
    say_ready();
    while (!stopping) usleep(10000);
}
