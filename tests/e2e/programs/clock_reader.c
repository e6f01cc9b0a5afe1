// Spends most of its time in the vDSO.
// build: gcc -O2 -g {src} -o {exe}
#include <stdio.h>
#include <time.h>

__attribute__((noinline)) static long read_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_nsec;
}

int main(void)
{
    puts("ready");
    fflush(stdout);
    while (read_clock() >= 0)
        continue;
    return 1;
}
