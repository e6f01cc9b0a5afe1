// Four threads contend for a lock that is built on atomic_flag, and meet at a std::barrier after each
// round. At any moment most of them sleep in libstdc++'s shared table.
// build: g++ -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// leads: none
#include "../case.h"
#include <atomic>
#include <barrier>

static std::atomic_flag taken;
static std::barrier<> round_over{4};

static void *work(void *) {
    for (;;) {
        while (taken.test_and_set()) taken.wait(true);
        nap_ms(20);
        taken.clear();
        taken.notify_all();
        round_over.arrive_and_wait();
    }
}

int main() {
    for (int i = 0; i < 3; i++) start(work, nullptr);
    say_ready();
    work(nullptr);
}
