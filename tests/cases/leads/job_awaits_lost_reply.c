// In a server that still takes input, one job of a pool waits for an answer that never comes.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// culprit: caller
// idle: main worker*

#include "../bounded_queue.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t answered = PTHREAD_COND_INITIALIZER;
static volatile int answer;

NOINLINE static void call_backend(void) {
    name_thread("caller");
    pthread_mutex_lock(&lock);
    while (!answer) pthread_cond_wait(&answered, &lock);
    pthread_mutex_unlock(&lock);
}

static void (*volatile handlers[])(void) = { call_backend };

static void *worker_main(void *queue) {
    name_thread("worker");
    for (;;) handlers[queue_pop(queue)]();
    return NULL;
}

int main(void) {
    name_thread("main");
    struct queue *jobs = queue_create();
    for (int i = 0; i < 3; i++) start(worker_main, jobs);
    queue_push(jobs, 0);
    say_ready();
    return getchar();
}
