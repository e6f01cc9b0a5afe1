// Each thread works with the same general registers in every sample: one counts in a
// floating-point register, one below its stack pointer, and one is inside a long system call.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy

#include "../case.h"

#include <fcntl.h>
#include <stdatomic.h>

atomic_int stop;
double sum;

static void *add_up(void *arg) {
    double total = 0;
    name_thread("adder");
    for (double n = 1; !atomic_load(&stop); n++) total += 1 / n;
    sum = total;
    return arg;
}

NOINLINE static void count_in_memory(void) {
#ifdef __x86_64__
    __asm__ volatile("1: incq -8(%rsp); jmp 1b");
#endif
    for (volatile long turns = 0;; turns++) {}
}

static void *count(void *arg) {
    name_thread("counter");
    count_in_memory();
    return arg;
}

int main(void) {
    static char block[32 << 20];
    int source = open("/dev/urandom", O_RDONLY);
    name_thread("main");
    start(add_up, NULL);
    start(count, NULL);
    say_ready();
    while (read(source, block, sizeof block) == sizeof block) {}
    return 1;
}
