// "keeper" will release its mutex through a pointer that is not set yet, and "guard" in a function
// that its caller has yet to reach. Neither has leaked it.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: main mutex keeper
// wait: second mutex guard
// taken: keeper pthread_mutex_lock(&kept); /* first */
// taken: guard begin();
// never: leaked

#include "../case.h"

static pthread_mutex_t kept = PTHREAD_MUTEX_INITIALIZER, guarded = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t taken;
static int (*volatile finish)(pthread_mutex_t *);
static volatile int steps;

static void *keeper_main(void *arg) {
    name_thread("keeper");
    pthread_mutex_lock(&kept); /* first */
    pthread_barrier_wait(&taken);
    pause();
    finish(&kept);
    return arg;
}

NOINLINE static void begin(void) { pthread_mutex_lock(&guarded); steps++; }
NOINLINE static void end(void) { pthread_mutex_unlock(&guarded); steps++; }

static void *guard_main(void *arg) {
    name_thread("guard");
    begin();
    pthread_barrier_wait(&taken);
    pause();
    end();
    return arg;
}

static void *second_main(void *arg) {
    name_thread("second");
    pthread_mutex_lock(&guarded);
    return arg;
}

int main(void) {
    name_thread("main");
    pthread_barrier_init(&taken, NULL, 3);
    start(keeper_main, NULL);
    start(guard_main, NULL);
    pthread_barrier_wait(&taken);
    start(second_main, NULL);
    say_ready();
    pthread_mutex_lock(&kept);
    finish = pthread_mutex_unlock;
}
