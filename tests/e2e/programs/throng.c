// "left" and "right" deadlock, and as many threads as the argument says queue behind them. "ticker"
// keeps waking, and one more thread has control characters and invalid UTF-8 in its name.
// build: gcc -O1 -g -pthread {src} -o {exe}

#include "../../cases/case.h"

static pthread_mutex_t lock_a = PTHREAD_MUTEX_INITIALIZER, lock_b = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;

static void *cross(void *first)
{
    name_thread(first == &lock_a ? "left" : "right");
    pthread_mutex_lock(first);
    pthread_barrier_wait(&taken);
    pthread_mutex_lock(first == &lock_a ? &lock_b : &lock_a);
    return NULL;
}

static void *queue_up(void *number)
{
    name_numbered("queued", number);
    pthread_mutex_lock(&lock_a);
    return NULL;
}

static void *tick(void *arg)
{
    name_thread("ticker");
    while (!arg)
        nap_ms(5);
    return arg;
}

static void *misname(void *arg)
{
    name_thread("\033[2J\n<b>\"\xff;\xc3\xa9");
    pause();
    return arg;
}

int main(int argc, char **argv)
{
    pthread_attr_t small;

    name_thread("main");
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_setattr_default_np(&small);
    pthread_barrier_init(&taken, NULL, 3);
    start(cross, &lock_a);
    start(cross, &lock_b);
    start(tick, NULL);
    start(misname, NULL);
    pthread_barrier_wait(&taken);
    for (intptr_t i = 0, count = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i < count; i++)
        start(queue_up, (void *)i);
    say_ready();
    pause();
}
