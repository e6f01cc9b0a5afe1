// "hog" computes for ever while it holds a lock that three "waiter" threads want.
// build: gcc -O1 -g -pthread {src} -o {exe}

#include "../../cases/case.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;

NOINLINE static void rehash(void)
{
    for (volatile unsigned long i = 0;; i++)
        continue;
}

static void *hog(void *arg)
{
    name_thread("hog");
    pthread_mutex_lock(&table_lock);
    pthread_barrier_wait(&taken);
    rehash();
    return arg;
}

static void *look_up(void *arg)
{
    name_thread("waiter");
    pthread_mutex_lock(&table_lock);
    return arg;
}

int main(void)
{
    name_thread("main");
    pthread_barrier_init(&taken, NULL, 2);
    start(hog, NULL);
    pthread_barrier_wait(&taken);
    for (int i = 0; i < 3; i++)
        start(look_up, NULL);
    say_ready();
    pause();
}
