// Each request splits into parts on its own pool and counts them down. More requests are queued first.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: worker* condvar ?
// culprit: worker*
// says: starved

#include "../job_pool.h"

struct batch {
    pthread_mutex_t lock;
    pthread_cond_t done;
    int left;
};

static struct pool *pool;

static void resize_tile(void *arg) {
    struct batch *batch = arg;
    volatile unsigned pixel = 1;
    for (int i = 0; i < 1000000; i++) pixel = pixel * 31 + 7;
    pthread_mutex_lock(&batch->lock);
    if (--batch->left == 0) pthread_cond_signal(&batch->done);
    pthread_mutex_unlock(&batch->lock);
}

static void resize_image(void *arg) {
    struct batch *batch = calloc(1, sizeof *batch);
    (void)arg;
    batch->left = 4;
    for (int tile = 0; tile < 4; tile++) pool_add(pool, resize_tile, batch);
    pthread_mutex_lock(&batch->lock);
    while (batch->left) pthread_cond_wait(&batch->done, &batch->lock);
    pthread_mutex_unlock(&batch->lock);
    free(batch);
}

int main(void) {
    name_thread("main");
    pool = pool_create();
    for (int image = 0; image < 40; image++) pool_add(pool, resize_image, NULL);
    pool_start(pool, "worker", 4);
    say_ready();
    while (getchar() != EOF) pool_add(pool, resize_image, NULL);
}
