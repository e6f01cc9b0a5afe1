#include "inspector/watchdog/ending.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "inspector/capture/offspring.h"
#include "inspector/watchdog/errand.h"

/* A process in an uninterruptible sleep, or one of another user, may never go. */
static const int64_t dying_time = 5 * SECOND;

void ending_send(pid_t pid, int signal)
{
    kill(pid, signal);
    if (signal != SIGKILL && signal != SIGCONT)
        kill(pid, SIGCONT);
}

void ending_announce(const struct watchdog_options *options, int signal, const char *whom)
{
    if (options->verbose)
        say("sending signal %d (%s) to %s", signal, strsignal(signal), whom);
}

void ending_kill_tree(const struct pid_list *spared)
{
    int64_t deadline = clock_now() + dying_time;

    /* A listing misses a process that changes parents meanwhile, so it takes two empty ones. */
    for (int empty = 0; empty < 2; clock_sleep(2 * MILLISECOND)) {
        CLEANUP(arena_deinit) struct arena arena = { 0 };
        struct pid_list tree = { 0 };

        offspring_list(&arena, getpid(), spared, &tree);
        empty = tree.count ? 0 : empty + 1;
        list_each(pid, &tree)
            kill(*pid, SIGKILL);
        if (tree.count && clock_now() > deadline) {
            say("process %d outlives KILL: it sleeps uninterruptibly or is another user's",
                tree.items[0]);
            return;
        }
    }
}
