// Two workers wait for queued jobs, which the third will run once its slow job is done.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: main pipe ?

#include "../job_pool.h"

static struct pool *pool;

static void slow(void *arg) { nap_ms(arg ? 0 : 60000); }

static void reply(void *done) { sem_post(done); }

static void ask(void *arg) {
    sem_t done;
    (void)arg;
    sem_init(&done, 0, 0);
    pool_add(pool, reply, &done);
    sem_wait(&done);
}

int main(void) {
    name_thread("main");
    pool = pool_create();
    pool_add(pool, slow, NULL);
    pool_add(pool, ask, NULL);
    pool_add(pool, ask, NULL);
    pool_start(pool, "worker", 3);
    say_ready();
    while (getchar() != EOF) {}
}
