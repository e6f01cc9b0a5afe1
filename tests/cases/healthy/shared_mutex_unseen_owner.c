// The owner of a shared mutex has unmapped it for a while, so no process that maps it has that
// thread. It is alive all the same, and the mutex is not abandoned.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: main mutex -

#include "../case.h"

#include <fcntl.h>

static pthread_mutex_t *map_mutex(int fd) {
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    check(memory != MAP_FAILED, "mmap");
    return memory;
}

int main(void) {
    name_thread("main");
    int fd = open("segment.shm", O_RDWR | O_CREAT | O_TRUNC, 0600);
    check(fd >= 0 && ftruncate(fd, 4096) == 0, "segment.shm");
    pthread_mutex_t *mutex = map_mutex(fd);
    pthread_barrier_t *taken = shared_barrier(2);
    pthread_mutexattr_t shared;
    pthread_mutexattr_init(&shared);
    pthread_mutexattr_setpshared(&shared, PTHREAD_PROCESS_SHARED);
    pthread_mutex_init(mutex, &shared);
    if (fork() == 0) {
        name_thread("owner");
        pthread_mutex_lock(mutex);
        munmap(mutex, 4096);
        pthread_barrier_wait(taken);
        nap_ms(3600 * 1000);
        _exit(pthread_mutex_unlock(map_mutex(fd)));
    }
    pthread_barrier_wait(taken);
    say_ready();
    return pthread_mutex_lock(mutex);
}
