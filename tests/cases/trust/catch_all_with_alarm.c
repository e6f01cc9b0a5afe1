// A program that catches every signal sets an alarm, and waits for a file lock that it holds itself.
// That is a deadlock until the alarm comes, which the kernel does not show.
// build: gcc -O2 -g {src} -o {exe}
// verdict: deadlock
// says: way out: SIGALRM
// never: with a timeout
#include "../case.h"
#include <signal.h>
#include <fcntl.h>
#include <sys/file.h>

static void noted(int number) { (void)number; }

int main(int argc, char **argv) {
    for (int number = 1; number < 32; number++)
        sigaction(number, &(struct sigaction){.sa_handler = noted}, NULL);
    check(!flock(open(argv[0], O_RDONLY), LOCK_EX), "flock");
    alarm(argc > 1 ? atoi(argv[1]) : 600);
    say_ready();
    return flock(open(argv[0], O_RDONLY), LOCK_EX) == 0;
}
