// An interpreter waits in one instruction for what its next would post. Main will post it first.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: script semaphore ?
// idle: script

#include "../case.h"

#include <semaphore.h>

int (*program[])(sem_t *) = {NULL, NULL, NULL};
int (*commands[256])(sem_t *) = {['q'] = sem_post};

static int acquire(sem_t *turn) { return sem_wait(turn) == 0; }

static int release(sem_t *turn) { return sem_post(turn) == 0; }

static void *interpret(void *turn) {
    name_thread("script");
    for (int next = 0; program[next] && program[next](turn); next++) {}
    return NULL;
}

int main(void) {
    sem_t turn;
    name_thread("main");
    sem_init(&turn, 0, 0);
    program[0] = acquire, program[1] = release;
    start(interpret, &turn);
    say_ready();
    for (int key; (key = getchar()) != EOF;)
        if (commands[key]) commands[key](&turn);
}
