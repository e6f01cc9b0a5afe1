// A reader was stopped by job control while it waited for an empty pipe, which has filled up since.
// Its registers still show the read, so each side seems to wait for the other. It is no deadlock:
// SIGCONT would end it.
// build: gcc -O2 -g {src} -o {exe}
// verdict: stalled
// culprit: reader
// wait: main pipe reader

#include "../case.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static int is_asleep(pid_t pid) {
    char text[256] = "";
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    FILE *stat = fopen(text, "r");
    check(stat && fgets(text, sizeof text, stat) && fclose(stat) == 0, "stat");
    return strstr(text, "(reader) S") != NULL;
}

int main(void) {
    int ends[2];
    char byte;
    name_thread("main");
    check(pipe(ends) == 0, "pipe");
    pid_t reader = fork();
    if (reader == 0) {
        close(ends[1]);
        name_thread("reader");
        while (read(ends[0], &byte, 1) > 0) {}
        _exit(0);
    }
    close(ends[0]);
    while (!is_asleep(reader)) nap_ms(1);
    kill(reader, SIGSTOP);
    waitpid(reader, NULL, WUNTRACED);
    say_ready();
    flood(ends[1]);
}
