// "walker" goes along a list, and locks each node before it unlocks the one before. It hangs with
// the last node's lock, which it took in the loop and not on the line before it.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: main mutex walker
// never: taken at hand_over_hand.c:17
#include "../case.h"

struct node {
    pthread_mutex_t lock;
    struct node *next;
};

static struct node last, middle = { .next = &last }, first = { .next = &middle };

static __attribute__((noipa)) void *walk(struct node *node) {
    pthread_mutex_lock(&node->lock);
    while (node->next) {
        pthread_mutex_lock(&node->next->lock);
        pthread_mutex_unlock(&node->lock);
        node = node->next;
    }
    pause();
    pthread_mutex_unlock(&node->lock);
    return NULL;
}

static void *run(void *head) {
    name_thread("walker");
    return walk(head); // a tail call, which hides the first node's address
}

int main(void) {
    name_thread("main");
    start(run, &first);
    while (!__atomic_load_n(&last.lock.__data.__owner, __ATOMIC_RELAXED)) usleep(1000);
    say_ready();
    pthread_mutex_lock(&last.lock);
}
