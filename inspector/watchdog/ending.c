#include "inspector/watchdog/ending.h"

#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "inspector/capture/proc/process_tree.h"
#include "inspector/watchdog/deadline.h"

/* A process in an uninterruptible sleep, or one of another user, may never go. */
static const int64_t dying_time = 5 * SECOND;

void ending_send(pid_t pid, int signal)
{
    kill(pid, signal);
    if (signal != SIGKILL && signal != SIGCONT)
        kill(pid, SIGCONT);
}

void ending_send_to_tree(const struct pid_list *tree, int signal, struct arena *arena,
                         struct delegation *ret)
{
    struct map keepers = { 0 };
    struct pid_list direct = { 0 };

    *ret = (struct delegation){ .signal = signal };
    list_each(pid, tree) {
        const pid_t *keeper = map_get(&keepers, *pid);
        struct pid_list below = { 0 };
        if (keeper) {
            list_add(
                arena, &ret->processes,
                (struct delegated){ *pid, *keeper, process_birth(*pid), process_birth(*keeper) });
            continue;
        }
        list_add(arena, &direct, *pid);
        if (signal != SIGKILL && process_keeps_time_limit(*pid))
            process_tree_list(arena, *pid, &(struct pid_list){ 0 }, &below);
        list_each(kept, &below)
            map_put(arena, &keepers, *kept, pid);
    }
    list_each(pid, &direct)
        ending_send(*pid, signal);
}

void ending_send_to_left_over(struct delegation *delegation)
{
    size_t kept = 0;

    list_each(process, &delegation->processes) {
        if (process->keeper_birth && process->keeper_birth == process_birth(process->keeper))
            delegation->processes.items[kept++] = *process;
        else if (process->birth && process->birth == process_birth(process->pid))
            ending_send(process->pid, delegation->signal);
    }
    delegation->processes.count = kept;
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

        process_tree_list(&arena, getpid(), spared, &tree);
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
