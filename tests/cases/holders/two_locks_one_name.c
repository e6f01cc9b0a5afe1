// Two transfers lock two accounts in opposite orders. Each thread knows the lock that it waits for
// as to->lock, so only their addresses tell the two apart.
// build: gcc -O0 -g -pthread {src} -o {exe}
// verdict: deadlock
// cycle: left right
// lock: left to->lock@0x
// lock: right to->lock@0x
// taken: left &from->lock); /* first */
// says: holds to->lock@0x

#include "../case.h"

struct account {
    long balance;
    pthread_mutex_t lock;
};

static pthread_barrier_t both;

static void transfer(struct account *from, struct account *to) {
    pthread_mutex_lock(&from->lock); /* first */
    pthread_barrier_wait(&both);
    pthread_mutex_lock(&to->lock);
    pthread_mutex_unlock(&to->lock);
    pthread_mutex_unlock(&from->lock);
}

static void *left_main(void *accounts) {
    name_thread("left");
    transfer(accounts, (struct account *)accounts + 1);
    return NULL;
}

int main(void) {
    void *accounts = calloc(2, sizeof(struct account));
    name_thread("right");
    pthread_barrier_init(&both, NULL, 2);
    start(left_main, accounts);
    say_ready();
    transfer((struct account *)accounts + 1, accounts);
}
