// The reader holds the lock in its outer frame. Its inner frame, on a path that depends on what
// sleep() returns, takes and releases the same lock once more.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: writer rwlock reader
#include "../case.h"

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static volatile int entries, reading;

NOINLINE static void refresh_later(void)
{
    if (sleep(3600))
        return;
    pthread_rwlock_rdlock(&table);
    entries++;
    pthread_rwlock_unlock(&table);
}

static void *reader(void *unused)
{
    name_thread("reader");
    pthread_rwlock_rdlock(&table);
    reading = 1;
    refresh_later();
    pthread_rwlock_unlock(&table);
    return unused;
}

int main(void)
{
    name_thread("writer");
    start(reader, NULL);
    while (!reading)
        usleep(1000);
    say_ready();
    pthread_rwlock_wrlock(&table);
    entries = 0;
    pthread_rwlock_unlock(&table);
}
