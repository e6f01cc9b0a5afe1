// The only thread reads a pipe whose only writer is its handler of a real-time signal, which
// /proc/PID/stat leaves out of the caught signals.
// build: gcc -O2 -g {src} -o {exe}
// verdict: asleep
// leads: none
#include "../case.h"
#include <signal.h>

static int ends[2];

static void wake(int number) { check(write(ends[1], &number, 1) == 1, "write"); }

int main(void) {
    char byte;
    check(!pipe(ends), "pipe");
    signal(SIGRTMIN + 3, wake);
    say_ready();
    return read(ends[0], &byte, 1) != 1;
}
