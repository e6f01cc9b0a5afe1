// The only thread reads a pipe whose only writer is its own process. That is a cycle on paper, but
// the writer is a signal handler.
// build: gcc -O2 -g {src} -o {exe}
// verdict: asleep
// wait: main pipe ?

#include "../case.h"

#include <signal.h>

static int wake[2];

static void on_hangup(int number) {
    if (write(wake[1], &number, 1) != 1) _exit(1);
}

int main(void) {
    char number;
    name_thread("main");
    check(pipe(wake) == 0, "pipe");
    signal(SIGHUP, on_hangup);
    say_ready();
    while (read(wake[0], &number, 1) == 1) {}
}
