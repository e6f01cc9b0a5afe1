// exit() destroys a global condition variable on which a detached thread still waits.
// build: g++ -O2 -g -pthread {src} -o {exe}
// verdict: abandoned
// wait: main condvar -
// wait: worker condvar -
// lock: main work_ready
// frame: main exit

#include "../case.h"

#include <atomic>
#include <condition_variable>

static std::mutex queue_lock;
static std::condition_variable work_ready;
static std::atomic<bool> waiting;

static void *work(void *) {
    name_thread("worker");
    std::unique_lock<std::mutex> guard(queue_lock);
    waiting = true;
    for (;;) work_ready.wait(guard);
}

int main() {
    name_thread("main");
    start(work, nullptr);
    while (!waiting) nap_ms(1);
    std::lock_guard<std::mutex>{queue_lock};
    say_ready();
}
