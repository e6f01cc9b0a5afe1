// Main waits for a future whose thread is hard at work.
// build: g++ -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// leads: none

#include "../case.h"

#include <future>

int main() {
    name_thread("main");
    auto result = std::async(std::launch::async, [] {
        say_ready();
        volatile unsigned long state = 1;
        while (state) state = state * 6364136223846793005 + 2;
    });
    std::promise<void>().get_future().wait();
}
