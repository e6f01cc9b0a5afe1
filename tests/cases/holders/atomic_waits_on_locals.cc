// Threads with equal stacks wait on different atomics that share one word of libstdc++'s table, and
// main waits on a local variable. No holder may be named: "resetter" will clear a flag that a waiter
// only reads, which makes it no lock.
// build: g++ -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: asleep|abandoned
// wait: first futex -
// wait: second futex -
// wait: main futex -
// lock: first flags.one
// lock: second flags.two
// lock: main finished
#include "../case.h"
#include <atomic>
#include <thread>

struct alignas(4) Flags { std::atomic<short> one{1}, two{1}; } flags;

__attribute__((noinline)) static void await(const char *name, std::atomic<short> *flag) {
    name_thread(name);
    flag->wait(1);
    puts(name);
}

int main() {
    std::atomic<bool> finished{false};
    std::thread first(await, "first", &flags.one), second(await, "second", &flags.two);
    std::thread resetter([&] {
        name_thread("resetter");
        pause();
        flags.one = 0;
        flags.one.notify_all();
        finished = true;
    });
    name_thread("main");
    say_ready();
    finished.wait(false);
    puts("finished");
    _exit(0);
}
