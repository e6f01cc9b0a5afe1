// A healthy server: main rests in a join of its epoll loop, and wakes the loop as it cleans up.
// compilers: gcc clang
// build: {cc} -O2 -g -pthread {src} -o {exe}
// wait: loop poll main
// wait: main join loop
// leads: none
// verdict: healthy

#define server_stop server_run
#include "event_loop_stopped_after_join.c"
