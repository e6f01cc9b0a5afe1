/* A small program with a little of everything, whose file and core start the fuzzers off. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

enum mood { CALM, CROSS };

static struct {
    char ledger[24];
    struct account {
        pthread_mutex_t lock;
        struct account *next;
    } accounts[2];
} bank;

static inline __attribute__((always_inline)) void take(struct account *account, enum mood mood)
{
    if (mood == CROSS)
        pthread_mutex_lock(&account->lock);
}

static void *take_both(void *first)
{
    struct account *account = first;

    take(account, CROSS);
    usleep(50000);
    take(account->next, CROSS);
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    for (int i = 0; i < 2; i++) {
        bank.accounts[i].next = &bank.accounts[1 - i];
        pthread_create(&thread, NULL, take_both, &bank.accounts[i]);
    }
    usleep(200000);
    return argv[argc] ? 1 : raise(SIGABRT);
}
