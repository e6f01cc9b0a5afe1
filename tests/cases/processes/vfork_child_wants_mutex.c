// A vfork child wants a mutex that its suspended parent holds. The owner is no thread of the child,
// yet it is not lost as in a fork: the two share their memory.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: main child child
// wait: child mutex main
// cycle: main child
// lock: child log_lock

#include "../case.h"

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;

__attribute__((noinline, noreturn)) static void log_and_exit(void) {
    name_thread("child");
    if (write(STDOUT_FILENO, "ready\n", 6) != 6) _exit(1);
    _exit(pthread_mutex_lock(&log_lock));
}

int main(void) {
    name_thread("main");
    pthread_mutex_lock(&log_lock);
    if (vfork() == 0) log_and_exit();
    return pthread_mutex_unlock(&log_lock);
}
