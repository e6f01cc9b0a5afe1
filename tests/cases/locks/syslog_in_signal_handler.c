// A signal handler calls syslog while the interrupted code is inside it. With LOG_PERROR, a broken
// stderr raises SIGPIPE at exactly the wrong moment, and no message goes anywhere.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: main mutex main
// cycle: main
// lock: main syslog
// frame: main on_signal

#include "../case.h"

#include <signal.h>
#include <syslog.h>

static volatile int signals_logged;

static void on_signal(int number) {
    syslog(LOG_DEBUG, "signal %d", number);
    signals_logged++;
}

int main(void) {
    int broken[2];
    name_thread("main");
    signal(SIGPIPE, on_signal);
    check(pipe(broken) == 0, "pipe");
    close(broken[0]);
    dup2(broken[1], STDERR_FILENO);
    openlog("case", LOG_PERROR, LOG_USER);
    say_ready();
    syslog(LOG_DEBUG, "starting");
    return 0;
}
