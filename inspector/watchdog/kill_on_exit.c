#include "inspector/watchdog/kill_on_exit.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "base/attributes.h"

/*
 * Whichever end of a pipe closes first, the other gets an I/O event, and fcntl(2) lets us choose
 * that event's signal and who gets it. A later group with the same id is safe from it.
 */
void tether_init(struct tether *tether, pid_t group)
{
    tether->tied = pipe2(tether->ends, O_CLOEXEC) == 0;
    for (size_t i = 0; tether->tied && i < COUNT_OF(tether->ends); i++) {
        fcntl(tether->ends[i], F_SETOWN, -group);
        fcntl(tether->ends[i], F_SETSIG, SIGKILL);
        fcntl(tether->ends[i], F_SETFL, O_ASYNC);
    }
}

void tether_deinit(struct tether *tether)
{
    if (!tether->tied)
        return;
    for (size_t i = 0; i < COUNT_OF(tether->ends); i++)
        fcntl(tether->ends[i], F_SETFL, 0);
    close(tether->ends[0]);
    close(tether->ends[1]);
}
