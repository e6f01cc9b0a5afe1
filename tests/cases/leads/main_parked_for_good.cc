// Main blocks for ever on purpose, on a promise that nobody else has, while a thread serves input.
// compilers: gcc clang
// build: {cxx} -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: asleep|healthy
// wait: main futex -
// leads: none

#include "../case.h"

#include <future>
#include <thread>

int main() {
    name_thread("main");
    std::thread([] {
        name_thread("server");
        for (int byte; (byte = getchar()) != EOF;) putchar(byte);
        exit(0);
    }).detach();
    say_ready();
    std::promise<void>().get_future().wait();
}
