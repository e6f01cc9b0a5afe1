#include "base/kill_on_exit.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/attributes.h"

/*
 * Whichever end of a pipe closes first, the other gets an I/O event, and fcntl(2) lets us choose
 * that event's signal and who gets it. A later group with the same id is safe from it.
 */
void kill_on_exit_init(struct kill_on_exit *killer, pid_t group)
{
    killer->armed = pipe2(killer->ends, O_CLOEXEC) == 0;
    for (size_t i = 0; killer->armed && i < COUNT_OF(killer->ends); i++) {
        fcntl(killer->ends[i], F_SETOWN, -group);
        fcntl(killer->ends[i], F_SETSIG, SIGKILL);
        fcntl(killer->ends[i], F_SETFL, O_ASYNC);
    }
}

void kill_on_exit_deinit(struct kill_on_exit *killer)
{
    if (!killer->armed)
        return;
    for (size_t i = 0; i < COUNT_OF(killer->ends); i++)
        fcntl(killer->ends[i], F_SETFL, 0);
    close(killer->ends[0]);
    close(killer->ends[1]);
}
