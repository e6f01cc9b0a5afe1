// Three processes in a ring, each waiting for the one before it with a different call.
// build: gcc -O2 -g {src} -o {exe}
// verdict: deadlock
// wait: by-poll poll by-epoll
// wait: by-select poll by-poll
// wait: by-epoll poll by-select
// cycle: by-poll by-select by-epoll

#include "../case.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>

static int ring[3][2];

static int take_place(const char *name, int place) {
    name_thread(name);
    for (int i = 0; i < 3; i++) {
        if (i != place) close(ring[i][0]);
        if (i != (place + 1) % 3) close(ring[i][1]);
    }
    return ring[place][0];
}

int main(void) {
    for (int i = 0; i < 3; i++) check(pipe(ring[i]) == 0, "pipe");
    if (fork() == 0) _exit(poll(&(struct pollfd){take_place("by-poll", 0), POLLIN, 0}, 1, -1));
    if (fork() == 0) {
        int fd = take_place("by-select", 1);
        fd_set readable;
        FD_ZERO(&readable);
        FD_SET(fd, &readable);
        _exit(select(fd + 1, &readable, NULL, NULL, NULL));
    }
    struct epoll_event event = {.events = EPOLLIN};
    int epoll = epoll_create1(0);
    check(epoll_ctl(epoll, EPOLL_CTL_ADD, take_place("by-epoll", 2), &event) == 0, "epoll_ctl");
    say_ready();
    return epoll_wait(epoll, &event, 1, -1);
}
