// A forking server's workers wait, deep in a request, for a lock that the server keeps in a table
// of its own. Their idle sibling waits for a client.
// build: gcc -O0 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// culprit: held*
// idle: idle

#include "../case.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

static void execute(int plan_depth) {
    if (plan_depth)
        execute(plan_depth - 1);
    else
        poll(&(struct pollfd){ eventfd(0, 0), POLLIN, 0 }, 1, -1);
}

static void serve(int client) {
    for (char request; read(client, &request, 1) == 1;) execute(12);
}

int main(void) {
    name_thread("main");
    for (intptr_t i = 0; i < 4; i++) {
        int ends[2];
        check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
        check(!i || write(ends[0], "q", 1) == 1, "write");
        if (fork() == 0) {
            if (i)
                name_numbered("held", (void *)i);
            else
                name_thread("idle");
            serve(ends[1]);
            return 0;
        }
    }
    say_ready();
    return getchar();
}
