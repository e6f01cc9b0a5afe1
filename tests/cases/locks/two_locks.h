/* "left" and "right" take two locks in opposite orders while "main" joins "left". Define `lock_t`,
 * `acquire` and `release` first. */
#pragma once

static lock_t lock_a, lock_b;
static pthread_barrier_t all_hold_one;

NOINLINE static void take_both(lock_t *first, lock_t *second) {
    acquire(first);
    pthread_barrier_wait(&all_hold_one);
    acquire(second);
    release(second);
    release(first);
}

static void *left_main(void *arg) {
    name_thread("left");
    take_both(&lock_a, &lock_b);
    return arg;
}

static void *right_main(void *arg) {
    name_thread("right");
    take_both(&lock_b, &lock_a);
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&all_hold_one, NULL, 3);
    pthread_t left = start(left_main, NULL);
    start(right_main, NULL);
    pthread_barrier_wait(&all_hold_one);
    say_ready();
    return pthread_join(left, NULL) != 0;
}
