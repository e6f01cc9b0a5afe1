// Workers share one connection under a mutex, and its peer is late with a reply. They stand in one
// function, as around an accept mutex, but each is in the middle of a job.
// build: gcc -O1 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// says: NO HANG PROVEN
// says: connection_lock
#include "../case.h"
#include <sys/socket.h>

static pthread_mutex_t connection_lock = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

NOINLINE static int query(void) {
    char byte = '?';
    pthread_mutex_lock(&connection_lock);
    int answered = write(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 1;
    pthread_mutex_unlock(&connection_lock);
    return answered;
}

static void *work(void *arg) {
    while (query()) continue;
    return arg;
}

int main(void) {
    check(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends), "socketpair");
    if (!fork())
        for (;;) pause();
    close(ends[1]);
    for (int i = 0; i < 3; i++) start(work, NULL);
    say_ready();
    for (;;) pause();
}
