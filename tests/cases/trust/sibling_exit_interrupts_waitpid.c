// A parent waits for a helper that waits for its orders. The exit of a second child will interrupt
// that wait, and the parent then closes the pipe.
// build: gcc -O2 -g {src} -o {exe}
// verdict: asleep|healthy
#include "../case.h"
#include <signal.h>
#include <sys/wait.h>

static void noted(int number) { (void)number; }

int main(void) {
    int orders[2];
    char byte;
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = noted}, NULL);
    if (!fork()) return (int)sleep(600);
    check(!pipe(orders), "pipe");
    pid_t helper = fork();
    close(orders[!helper]);
    if (!helper) return read(orders[0], &byte, 1) != 0;
    say_ready();
    waitpid(helper, NULL, 0);
    close(orders[1]);
    return waitpid(helper, NULL, 0) < 0;
}
