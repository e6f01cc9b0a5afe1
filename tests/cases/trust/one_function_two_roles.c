// Two processes take one file lock in different branches of main. The holder waits for input, but
// the other would never do so: they do not take turns.
// build: gcc -O2 -g {src} -o {exe}
// verdict: stalled
// wait: main file_lock holder
#include "../case.h"
#include <fcntl.h>
#include <sys/file.h>

int main(void) {
    char byte;
    pthread_barrier_t *taken = shared_barrier(2);
    name_thread("main");
    if (!fork()) {
        name_thread("holder");
        flock(open("lock", O_CREAT | O_RDWR, 0600), LOCK_EX);
        pthread_barrier_wait(taken);
        return read(0, &byte, 1) != 1;
    }
    pthread_barrier_wait(taken);
    say_ready();
    return flock(open("lock", O_RDWR), LOCK_EX);
}
