// A reader and a writer wait for each other. Before and after its wait, the reader calls methods of
// the object that has the lock, and they are far too large to be followed to their ends.
// build: g++ -std=c++17 -O1 -s -pthread {src} -o {exe}
// verdict: deadlock
// wait: writer rwlock reader
// wait: reader mutex writer
// cycle: reader writer

#include "../case.h"

#include <mutex>
#include <shared_mutex>
#include <sstream>
#include <thread>

static pthread_barrier_t both;
static std::mutex journal;

struct Catalog {
    std::shared_mutex lock;
    std::string text;

    NOINLINE void describe(int depth) {
        for (int kind = 0; kind < 2; kind++) {
            std::ostringstream out;
            out << depth << getpid() / 3.0;
            text = out.str();
            if (getpid() == depth - kind) describe(getppid());
            if (getppid() == depth) describe(getpid());
        }
    }

    NOINLINE void read() {
        describe(-1), describe(-2), describe(-3);
        std::shared_lock guard(lock);
        describe(-4), describe(-5);
        pthread_barrier_wait(&both);
        std::lock_guard{journal};
        describe(-6), describe(-7), describe(-8);
    }
};

int main() {
    auto *catalog = new Catalog;

    pthread_barrier_init(&both, nullptr, 2);
    std::thread reader([&] { name_thread("reader"); catalog->read(); });
    std::thread writer([&] {
        name_thread("writer");
        std::lock_guard outer(journal);
        pthread_barrier_wait(&both);
        say_ready();
        std::lock_guard inner(catalog->lock);
    });
    reader.join();
}
