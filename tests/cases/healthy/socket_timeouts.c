// Two processes each wait to hear from the other, but their sockets have timeouts, which nothing in
// /proc shows.
// build: gcc -O2 -g {src} -o {exe}
// verdict: healthy
// wait: main socket peer
// wait: peer socket main

#include "../case.h"

#include <sys/socket.h>
#include <sys/time.h>

static void keep_in_touch(int fd) {
    struct timeval hour = {.tv_sec = 3600};
    char byte = 0;
    check(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &hour, sizeof hour) == 0, "setsockopt");
    while (recv(fd, &byte, 1, 0) != 0) send(fd, &byte, 1, 0);
}

int main(void) {
    int ends[2];
    check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    int is_peer = fork() == 0;
    name_thread(is_peer ? "peer" : "main");
    close(ends[!is_peer]);
    if (is_peer) say_ready();
    keep_in_touch(ends[is_peer]);
}
