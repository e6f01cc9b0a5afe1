/* Has the kernel send KILL to a process group when the calling process dies, of any cause. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* A zeroed tether ties nothing, and neither does one that could not be made. */
struct tether {
    bool tied;
    int ends[2];
};

void tether_init(struct tether *tether, pid_t group);
/* Lets the group live on. */
void tether_deinit(struct tether *tether);
