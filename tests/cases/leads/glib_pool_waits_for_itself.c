// The jobs of a GThreadPool push further jobs to it, and wait for their replies.
// needs: libglib2.0-dev pkg-config
// compilers: gcc clang
// arch: x86_64
// build: {cc} -O2 -g -pthread {src} -o {exe} $(pkg-config --cflags --libs glib-2.0)
// verdict: stalled
// culprit: worker*

#include "../case.h"

#include <glib.h>

static GThreadPool *pool;
static pthread_barrier_t both_started;
static int request;

static void run_job(gpointer job, gpointer unused) {
    (void)unused;
    if (job != &request) return g_async_queue_push(job, "reply");
    name_thread("worker");
    pthread_barrier_wait(&both_started);
    GAsyncQueue *replies = g_async_queue_new();
    g_thread_pool_push(pool, replies, NULL);
    puts(g_async_queue_pop(replies));
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&both_started, NULL, 2);
    pool = g_thread_pool_new(run_job, NULL, 2, TRUE, NULL);
    g_thread_pool_push(pool, &request, NULL);
    g_thread_pool_push(pool, &request, NULL);
    say_ready();
    while (getchar() != EOF) {}
}
