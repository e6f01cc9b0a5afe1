// A thread loops on sched_yield, and counts its turns, for a flag that nobody will set.
// build: gcc -O2 -g -pthread {src} -o {exe}
// verdict: spinning
// frame: main await_flag

#include "../case.h"

#include <sched.h>
#include <stdatomic.h>

atomic_int flag;

NOINLINE static long await_flag(void) {
    long turns = 0;
    for (; !atomic_load(&flag); turns++) sched_yield();
    return turns;
}

int main(void) {
    name_thread("main");
    say_ready();
    return await_flag() == 0;
}
