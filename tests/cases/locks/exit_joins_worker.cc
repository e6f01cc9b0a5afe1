// exit() is called with a mutex held. A global's destructor joins a worker that needs the mutex.
// build: g++ -std=c++17 -O2 -g -pthread {src} -o {exe}
// verdict: deadlock
// wait: main join worker
// wait: worker mutex main
// cycle: main worker
// lock: worker queue_lock
// frame: main exit

#include "../case.h"

#include <mutex>
#include <thread>

static struct Pool {
    std::mutex queue_lock;
    std::thread worker;
    ~Pool() { worker.join(); }
} pool;

int main() {
    name_thread("main");
    std::lock_guard held(pool.queue_lock);
    pool.worker = std::thread([] {
        name_thread("worker");
        say_ready();
        std::lock_guard wanted(pool.queue_lock);
    });
    exit(1);
}
