// Idle workers take a lock in turn to wait for a job, and a job may queue another. Main feeds them.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: main pipe ?
// never: would wake it, but

#include "../bounded_queue.h"

static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void *work(void *queue) {
    name_thread("worker");
    for (;;) {
        pthread_mutex_lock(&turn);
        int job = queue_pop(queue);
        pthread_mutex_unlock(&turn);
        queue_push(queue, job / 2);
    }
    return NULL;
}

void (*commands[256])(struct queue *, int) = {['r'] = queue_push};

int main(void) {
    struct queue *queue = queue_create();
    name_thread("main");
    for (int i = 0; i < 3; i++) start(work, queue);
    say_ready();
    for (int key; (key = getchar()) != EOF;)
        if (commands[key]) commands[key](queue, key);
}
