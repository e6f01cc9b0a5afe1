// The only reader has exited with its lock. Each bystander will release that lock, and none holds it,
// so there is no true holder to outweigh them.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: abandoned|stalled
// wait: writer rwlock -

#include "../case.h"

#include <semaphore.h>

static pthread_rwlock_t table = PTHREAD_RWLOCK_INITIALIZER;
static sem_t arrived, never;
static volatile int count;

typedef void (*step)(void);

NOINLINE static void take(void) { pthread_rwlock_rdlock(&table); count++; }
NOINLINE static void park(void) { sem_post(&arrived); sem_wait(&never); count++; }
NOINLINE static void descend(int n) { if (n) descend(n - 1); else take(); count++; }

// The result depends on a system call, so it cannot be known in advance.
NOINLINE static step opaque(step f) {
    volatile step both[] = { f, f };
    return both[getpid() & 1];
}

NOINLINE static void park_without_lock(void) {
    pthread_rwlock_unlock(&table);
    park();
    opaque(take)();
    count++;
}

static void *deep(void *unused) { park(); descend(count + 100); pthread_rwlock_unlock(&table); return unused; }
static void *indirect(void *unused) { park(); opaque(take)(); pthread_rwlock_unlock(&table); return unused; }
static void *let_go(void *unused) { take(); park_without_lock(); pthread_rwlock_unlock(&table); return unused; }

static void *optional(void *unused) {
    if (getenv("LOCKING")) take();
    park();
    if (getenv("LOCKING")) pthread_rwlock_unlock(&table);
    return unused;
}

static void *by_callback(void *unused) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    park();
    pthread_once(&once, take);
    pthread_rwlock_unlock(&table);
    return unused;
}

static void *reader(void *unused) { take(); return unused; }

static void *writer(void *unused) {
    name_thread("writer");
    pthread_rwlock_wrlock(&table);
    pthread_rwlock_unlock(&table);
    return unused;
}

int main(void) {
    void *(*bystanders[])(void *) = { deep, indirect, let_go, optional, by_callback };
    pthread_t thread;

    sem_init(&arrived, 0, 0);
    sem_init(&never, 0, 0);
    for (size_t i = 0; i < sizeof bystanders / sizeof *bystanders; i++) {
        pthread_create(&thread, NULL, bystanders[i], NULL);
        sem_wait(&arrived);
    }
    pthread_create(&thread, NULL, reader, NULL);
    pthread_join(thread, NULL);
    pthread_create(&thread, NULL, writer, NULL);
    say_ready();
    pthread_join(thread, NULL);
}
