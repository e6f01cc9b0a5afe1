// Locks and a condition inside objects, with fields of every kind around them. "worker" waits on a
// condition with a lock that "caller" wants, and "left" and "right" deadlock. Only the texts that
// start with "secret", and the number 424242, must never be reported.
// compilers: gcc clang
// build: {cxx} -std=c++17 -O1 -g -pthread {src} -o {exe}

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "../../cases/case.h"

enum class Phase : short { starting, draining = -2 };

struct Counted {
    long served = -9000000000;
};

struct Pool : Counted {
    static int instances;
    std::string token = "secret one";
    char password[12] = "secret two";
    const char *motto = "secret three";
    std::unique_ptr<int> pin = std::make_unique<int>(424242);
    std::atomic<int *> atomic_pointer{ pin.get() };
    union {
        long word;
        char letters[8] = "secret4";
    };
    std::mutex mutex_;
    std::condition_variable wake_;
    bool stop_ = true;
    int pending_ = 3;
    std::atomic<bool> closing{ true };
    std::atomic<unsigned long> ticket{ 77 };
    std::atomic<Phase> phase{ Phase::draining };
    double load = 0.5;
    unsigned char level = 200;
    unsigned dirty : 1, retries : 9;
    int bias : 5;

    [[gnu::noinline]] void work(std::mutex &outer)
    {
        std::lock_guard<std::mutex> kept(outer);
        std::unique_lock<std::mutex> lock(mutex_);
        wake_.wait(lock, [this] { return pending_ == 0; });
    }
};

// A wrapper has no fields to tell, so those of the object around it count.
struct Latch {
    std::mutex inner;
};

struct Wide {
    int a0, a1, a2, a3, a4, a5, a6, a7, a8, a9;
    Latch latch;
    int b0 = 5, b1, b2, b3, b4, b5, b6, b7, b8, b9;
};

static Wide wide;
static std::mutex bare, outer;
static std::atomic<int> started;

static void cross(const char *name, std::mutex &first, std::mutex &second)
{
    name_thread(name);
    std::lock_guard<std::mutex> one(first);
    for (started++; started < 2;)
        std::this_thread::yield();
    std::lock_guard<std::mutex> other(second);
}

int main()
{
    Pool *pool = new Pool;

    pool->dirty = 1;
    pool->retries = 300;
    pool->bias = -7;
    std::thread([] { cross("left", bare, wide.latch.inner); }).detach();
    std::thread([] { cross("right", wide.latch.inner, bare); }).detach();
    std::thread([pool] {
        name_thread("worker");
        pool->work(outer);
    }).detach();
    while (outer.try_lock()) {
        outer.unlock();
        usleep(1000);
    }
    name_thread("caller");
    say_ready();
    outer.lock();
}
