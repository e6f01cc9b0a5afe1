// A parent and its child each read a pipe that only the other can write to. The child's POSIX timer
// sends a real-time signal in ten minutes, and its handler then speaks first.
// build: gcc -O2 -g {src} -o {exe}
// verdict: asleep|healthy
// says: NO HANG PROVEN
// says: POSIX timer
// never: with a timeout
#include "../case.h"
#include <signal.h>

static int up[2], down[2];

static void speak(int number) { check(write(up[1], &number, 1) == 1, "write"); }

int main(void) {
    char byte;
    timer_t timer;
    check(!pipe(up) && !pipe(down), "pipe");
    if (fork()) {
        close(up[1]), close(down[0]);
        return read(up[0], &byte, 1) != 1;
    }
    close(up[0]), close(down[1]);
    signal(SIGRTMIN + 9, speak);
    timer_create(CLOCK_MONOTONIC,
                 &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGRTMIN + 9}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {600, 0}}, NULL);
    say_ready();
    return read(down[0], &byte, 1) < 0;
}
