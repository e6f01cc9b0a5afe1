// All workers wait for a connection that main has borrowed. Each queued job would also give one back.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: worker* semaphore ?

#include "../job_pool.h"

static void query(void *connections) {
    sem_wait(connections);
    puts("query");
    sem_post(connections);
}

static void give_back(sem_t *connections) { sem_post(connections); }

void (*commands[256])(sem_t *) = {['q'] = give_back};

int main(void) {
    sem_t *connections = malloc(sizeof *connections);
    struct pool *pool = pool_create();
    name_thread("main");
    sem_init(connections, 0, 0);
    for (int i = 0; i < 8; i++) pool_add(pool, query, connections);
    pool_start(pool, "worker", 3);
    say_ready();
    for (int key; (key = getchar()) != EOF;)
        if (commands[key]) commands[key](connections);
}
