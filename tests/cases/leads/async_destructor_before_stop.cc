// Members die in reverse order, so std::async's future waits for a loop that is told to stop only later.
// compilers: gcc clang
// build: {cxx} -std=c++20 -O0 -g -pthread {src} -o {exe}
// wait: flusher condvar main
// wait: main join flusher
// culprit: flusher
// says: after its join

#include "../case.h"

#include <condition_variable>
#include <future>
#include <thread>

struct StopFlag {
    ~StopFlag() {
        std::lock_guard held(mutex);
        stopped = true;
        changed.notify_all();
    }
    std::mutex mutex;
    std::condition_variable changed;
    bool stopped = false;
};

struct Cache {
    StopFlag stop;
    std::future<void> flusher = std::async(std::launch::async, [this] {
        name_thread("flusher");
        std::unique_lock held(stop.mutex);
        stop.changed.wait(held, [this] { return stop.stopped; });
    });
};

int main() {
    name_thread("main");
    std::thread([] {
        name_thread("metrics");
        for (;;) nap_ms(50);
    }).detach();
    Cache cache;
    say_ready();
}
