// Every thread is in an untimed private wait. SIGHUP's handler posts the semaphore that gives work.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: main semaphore -
// idle: worker*
// leads: none

#include "../bounded_queue.h"

#include <semaphore.h>
#include <signal.h>

static sem_t reload;
static struct queue *jobs;

static void on_hangup(int number) {
    (void)number;
    sem_post(&reload);
}

static void *worker_main(void *number) {
    name_numbered("worker", number);
    for (;;) dprintf(STDOUT_FILENO, "reloaded %d\n", queue_pop(jobs));
    return NULL;
}

int main(void) {
    name_thread("main");
    sem_init(&reload, 0, 0);
    jobs = queue_create();
    signal(SIGHUP, on_hangup);
    for (intptr_t i = 0; i < 2; i++) start(worker_main, (void *)i);
    say_ready();
    for (int generation = 0;;)
        if (sem_wait(&reload) == 0) queue_push(jobs, generation++);
}
