// A thread keeps a mutex while it reads the output of a child that is still computing it.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: main mutex reader
// wait: reader pipe child

#include "../case.h"

static pthread_mutex_t results_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;
static int output[2];

static void *reader_main(void *arg) {
    uint64_t result;
    name_thread("reader");
    pthread_mutex_lock(&results_lock);
    pthread_barrier_wait(&taken);
    check(read(output[0], &result, sizeof result) > 0, "read");
    pthread_mutex_unlock(&results_lock);
    return arg;
}

int main(void) {
    name_thread("main");
    check(pipe(output) == 0, "pipe");
    if (fork() == 0) {
        uint64_t value = 1;
        name_thread("child");
        for (uint64_t round = 0; round < UINT64_C(1) << 44; round++) value += value >> 7 ^ round;
        _exit(write(output[1], &value, sizeof value) < 0);
    }
    close(output[1]);
    pthread_barrier_init(&taken, NULL, 2);
    start(reader_main, NULL);
    pthread_barrier_wait(&taken);
    say_ready();
    return pthread_mutex_lock(&results_lock);
}
