// A working reader holds a stripe that it finds through a system call, so the code does not show
// which. A second thread holds nothing, but will lock that stripe likewise and unlock it by name.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: writer rwlock -
// says: NO HANG PROVEN
#include "../case.h"

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t stripe[2];
volatile int done;

static void *reader(void *arg) {
    name_thread("reader");
    pthread_rwlock_rdlock(&stripe[getpid() > 0]);
    while (!done) nap_ms(10);
    pthread_rwlock_unlock(&stripe[getpid() > 0]);
    return arg;
}

static void *writer(void *arg) {
    name_thread("writer");
    pthread_mutex_lock(&writing);
    pthread_rwlock_wrlock(&stripe[1]);
    pthread_rwlock_unlock(&stripe[1]);
    pthread_mutex_unlock(&writing);
    return arg;
}

int main(void) {
    name_thread("main");
    start(reader, NULL);
    while (!stripe[1].__data.__readers) nap_ms(1);
    start(writer, NULL);
    while (!writing.__data.__lock) nap_ms(1);
    say_ready();
    pthread_mutex_lock(&writing);
    pthread_rwlock_rdlock(&stripe[getpid() > 0]);
    pthread_rwlock_unlock(&stripe[1]);
    pthread_mutex_unlock(&writing);
}
