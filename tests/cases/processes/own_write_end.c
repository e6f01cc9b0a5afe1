// The parent reads a child's output until end of file, but has not closed its own write end.
// build: gcc -O2 -g {src} -o {exe}
// verdict: deadlock
// wait: main pipe main
// cycle: main

#include "../case.h"

#include <sys/wait.h>

int main(void) {
    int output[2];
    char byte;
    name_thread("main");
    check(pipe(output) == 0, "pipe");
    if (fork() == 0) _exit(write(output[1], "!", 1) != 1);
    wait(NULL);
    say_ready();
    while (read(output[0], &byte, 1) > 0) {}
}
