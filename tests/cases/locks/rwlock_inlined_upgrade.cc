// A reader asks for the write lock, and inlining has put both unlocks in one frame. There are other
// threads, so only its code shows that it is the reader. "patient" takes the lock twice in a row,
// and holds nothing.
// build: g++ -O2 -g -std=c++17 -pthread {src} -o {exe}
// verdict: deadlock
// wait: main rwlock main
// wait: patient rwlock ?
// cycle: main

#include "../case.h"

#include <atomic>
#include <mutex>
#include <shared_mutex>

static std::shared_mutex table;
static std::atomic<int> entries;

static void *write_twice(void *) {
    name_thread("patient");
    while (((pthread_rwlock_t *)table.native_handle())->__data.__writers_futex == 0) nap_ms(1);
    say_ready();
    { std::unique_lock first(table); entries++; }
    { std::unique_lock second(table); entries++; }
    return nullptr;
}

int main() {
    name_thread("main");
    std::shared_lock reading(table);
    start(write_twice, nullptr);
    if (!entries) {
        std::unique_lock writing(table);
        entries++;
    }
    printf("%d\n", entries.load());
}
