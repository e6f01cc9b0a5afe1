// Shutdown joins an epoll loop before it writes the eventfd that stops the loop. A timer thread ticks.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// wait: loop poll main
// wait: main join loop
// culprit: loop
// says: event_loop_stopped_after_join.c:41, after its join

#include "../case.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

struct server {
    pthread_t thread;
    int events, wake;
};

static void *tick(void *arg) {
    name_thread("timer");
    for (;;) nap_ms(50);
    return arg;
}

static void *serve(void *arg) {
    struct server *server = arg;
    struct epoll_event event;
    name_thread("loop");
    while (epoll_wait(server->events, &event, 1, -1) != 1 || event.data.fd != server->wake) {}
    return NULL;
}

static void watch(struct server *server, int fd) {
    epoll_ctl(server->events, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}});
}

/* The write is a tail call. */
NOINLINE void server_stop(struct server *server) {
    say_ready();
    pthread_join(server->thread, NULL);
    eventfd_write(server->wake, 1);
}

int main(void) {
    static struct server server;
    name_thread("main");
    server.events = epoll_create1(0), server.wake = eventfd(0, 0);
    watch(&server, server.wake);
    watch(&server, STDIN_FILENO);
    start(tick, NULL);
    server.thread = start(serve, &server);
    server_stop(&server);
    return 0;
}
