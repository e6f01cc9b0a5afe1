// An rwlock that prefers writers. A reader asks for it a second time after a writer has queued up.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: main rwlock writer
// wait: writer rwlock main
// cycle: main writer
// lock: main table

#include "../case.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static void *writer_main(void *arg) {
    name_thread("writer");
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
    return arg;
}

NOINLINE static void look_up(void) {
    pthread_rwlock_rdlock(&table);
    pthread_rwlock_unlock(&table);
}

int main(void) {
    name_thread("main");
    pthread_rwlock_rdlock(&table);
    start(writer_main, NULL);
    while (pthread_rwlock_tryrdlock(&table) == 0) {
        pthread_rwlock_unlock(&table);
        nap_ms(1);
    }
    say_ready();
    look_up();
    return pthread_rwlock_unlock(&table);
}
