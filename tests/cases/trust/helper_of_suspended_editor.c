// A shell's job, "editor", has been stopped by Ctrl-Z. Its "helper" is in a session of its own, as a
// language server is, so it was not stopped. It waits for the editor's next request, and is idle.
// A "wrapper" is between the two.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: healthy|asleep
// leads: none
#include "../case.h"

#include <signal.h>
#include <sys/wait.h>

static void edit(void) {
    int requests[2];
    char byte;

    name_thread("editor");
    setpgid(0, 0);
    if (pipe(requests)) _exit(1);
    if (!fork()) {
        name_thread("wrapper");
        setsid();
        close(requests[1]);
        if (fork()) _exit(wait(NULL) < 0);
        name_thread("helper");
        _exit(read(requests[0], &byte, 1) < 0);
    }
    close(requests[0]);
    raise(SIGSTOP);
    _exit(0);
}

int main(void) {
    pid_t job = fork();

    if (!job) edit();
    name_thread("shell");
    waitpid(job, NULL, WUNTRACED);
    say_ready();
    return getchar() == EOF;
}
