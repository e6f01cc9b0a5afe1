// A healthy server: main joins its workers and would then wake them, but the reader feeds them.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: worker condvar reader,main
// leads: none

#include "../bounded_queue.h"

static void *work(void *queue) {
    name_thread("worker");
    while (queue_pop(queue) >= 0) puts("done");
    return NULL;
}

static void *read_requests(void *queue) {
    name_thread("reader");
    for (char line[80]; fgets(line, sizeof line, stdin);) queue_push(queue, atoi(line));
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
