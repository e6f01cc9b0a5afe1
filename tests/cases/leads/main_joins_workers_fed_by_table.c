// A healthy server: main rests in a join and cleans up after it. Work comes through a table of commands.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: worker condvar ?
// leads: none

#include "../bounded_queue.h"

static void *work(void *queue) {
    name_thread("worker");
    while (queue_pop(queue) >= 0) puts("done");
    return NULL;
}

void (*commands[256])(struct queue *, int) = {['r'] = queue_push};

static void *read_requests(void *queue) {
    name_thread("reader");
    for (int key; (key = getchar()) != EOF;)
        if (commands[key]) commands[key](queue, key);
    return NULL;
}

int main(void) {
    struct queue *queue = queue_create();
    name_thread("main");
    pthread_t worker = start(work, queue);
    start(read_requests, queue);
    say_ready();
    pthread_join(worker, NULL);
    pthread_cond_broadcast(&queue->not_empty);
}
