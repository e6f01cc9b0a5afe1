// Two threads each wait on their own condition variable, and each knows it as self->wake. The
// report must not count them as waiting for one thing.
// build: gcc -O0 -g -pthread {src} -o {exe}
// verdict: asleep
// lock: worker0 self->wake
// lock: worker1 self->wake
// never: 2 threads (worker

#include "../case.h"

struct worker {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    intptr_t number;
};

static void *work(void *arg) {
    struct worker *self = arg;
    name_numbered("worker", (void *)self->number);
    pthread_mutex_lock(&self->lock);
    for (;;) pthread_cond_wait(&self->wake, &self->lock);
}

int main(void) {
    for (int i = 0; i < 2; i++) {
        struct worker *worker = calloc(1, sizeof *worker);
        worker->number = i;
        start(work, worker);
    }
    say_ready();
    for (;;) pause();
}
