// A profiling signal's handler allocates, and has interrupted tcmalloc with its heap locked.
// tcmalloc naps between tries, so the thread keeps waking and gets nowhere.
// needs: libtcmalloc-minimal4
// arch: x86_64
// build: gcc -O2 -g -pthread {src} -l:libtcmalloc_minimal.so.4 -o {exe}
// verdict: stalled
// wait: main mutex|spinlock main
// frame: main on_profile

#include "../case.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/time.h>
#include <ucontext.h>

/* tcmalloc_signal_after_swap.c has the signals that this case lets pass. */
#ifndef AFTER_SWAP
#define AFTER_SWAP 0
#endif

static volatile long rounds;

static void allocate(void) {
    void *volatile block = malloc(1 << 21);
    free(block);
}

NOINLINE static void on_profile(int number, siginfo_t *info, void *context) {
    const char *pc = (const char *)((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
    int after_swap = memcmp(pc - 4, "\xf0\x0f\xb1", 3) == 0; /* lock cmpxchg */
    (void)info;
    if (after_swap == AFTER_SWAP) allocate();
    rounds += number;
}

/* The main thread is stuck once it sleeps, which nothing else makes it do. */
static void *announce(void *arg) {
    char path[64], call[4] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", getpid());
    for (; call[0] != '2'; nap_ms(1)) {
        int file = open(path, O_RDONLY);
        check(read(file, call, sizeof call) > 0, "read");
        close(file);
    }
    check(write(1, "ready\n", 6) == 6, "write");
    return arg;
}

int main(void) {
    sigset_t profile;
    sigemptyset(&profile);
    sigaddset(&profile, SIGPROF);
    pthread_sigmask(SIG_BLOCK, &profile, NULL);
    pthread_setname_np(start(announce, NULL), "announcer");
    name_thread("main");
    sigaction(SIGPROF, &(struct sigaction){.sa_sigaction = on_profile, .sa_flags = SA_SIGINFO}, NULL);
    pthread_sigmask(SIG_UNBLOCK, &profile, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
    for (;;) allocate();
}
