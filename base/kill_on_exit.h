/* Has the kernel send KILL to a process group when the calling process dies, of any cause. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed one kills nothing, and neither does one whose pipe could not be made. */
struct kill_on_exit {
    bool armed;
    int ends[2];
};

void kill_on_exit_init(struct kill_on_exit *killer, pid_t group);
/* Lets the group live on. */
void kill_on_exit_deinit(struct kill_on_exit *killer);
