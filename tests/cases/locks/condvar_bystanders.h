/* "main" waits for a lock that "keeper" holds while it sleeps. Three idle workers are in a wait on
 * a condition, and so will take that lock again and then release it, and "poller" keeps trying it.
 * Define the types, `acquire`, `try_acquire`, `release` and `await` first. */
#pragma once

static lock_t queue_lock;
static condition_t queue_filled;
static volatile int idle_workers, jobs;
static pthread_barrier_t taken;

static void *worker_main(void *number) {
    name_numbered("worker", number);
    acquire(&queue_lock);
    idle_workers++;
    while (!jobs) await(&queue_filled, &queue_lock);
    release(&queue_lock);
    return NULL;
}

static void *keeper_main(void *arg) {
    name_thread("keeper");
    acquire(&queue_lock);
    pthread_barrier_wait(&taken);
    nap_ms(3600 * 1000);
    release(&queue_lock);
    return arg;
}

NOINLINE static int acquire_patiently(lock_t *lock) {
    while (!try_acquire(lock))
        if (nanosleep(&(struct timespec){3600, 0}, NULL) != 0) return 0;
    return 1;
}

static void *poller_main(void *arg) {
    name_thread("poller");
    if (acquire_patiently(&queue_lock)) release(&queue_lock);
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&taken, NULL, 2);
    for (intptr_t i = 0; i < 3; i++) start(worker_main, (void *)i);
    while (idle_workers < 3) nap_ms(1);
    start(keeper_main, NULL);
    pthread_barrier_wait(&taken);
    start(poller_main, NULL);
    say_ready();
    acquire(&queue_lock);
    release(&queue_lock);
}
