// Idle workers read their jobs from stdin. One reads with the stream's lock held, and the others
// wait for their turn.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: asleep
// leads: none
#include "../case.h"

static void *work(void *arg) {
    for (char line[80]; fgets(line, sizeof line, stdin);) fputs(line, stderr);
    return arg;
}

int main(void) {
    for (int i = 0; i < 3; i++) start(work, NULL);
    say_ready();
    return work(NULL) != NULL;
}
