// Each thread takes locks in its own way and then sleeps. A line that ends in "holds THREAD" took a
// lock that it still has. With "may hold", the code cannot show that, so the line may be unknown.
// compilers: gcc clang
// build: {cxx} -std=c++17 -O2 -g -pthread {src} -o {exe}
// build: {cxx} -std=c++17 -O0 -g -pthread {src} -o {dir}/unoptimized

#include "../../cases/case.h"

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

struct Object {
    long before = 0;
    std::mutex a, b;
    std::recursive_mutex nested;
    std::shared_mutex table;
};

static std::atomic<int> resting;
static volatile int yes = 1, no = 0, three = 3, count;

NOINLINE static void rest() {
    resting++;
    nap_ms(3600 * 1000);
}

NOINLINE static void wrap_lock(Object *o) { o->a.lock(); count = count + 1; }
static inline void inline_lock(Object *o) { o->b.lock(); }

NOINLINE static void guards(Object *o) {
    std::lock_guard first(o->a);   // holds guards
    std::unique_lock second(o->b); // holds guards
    rest();
}

NOINLINE static void scoped(Object *o) {
    std::scoped_lock both(o->a, o->b); // holds scoped, holds scoped
    rest();
}

NOINLINE static void wrappers(Object *o) {
    wrap_lock(o);   // holds wrappers
    inline_lock(o); // holds wrappers
    rest();
    o->b.unlock();
    o->a.unlock();
}

NOINLINE static void again(Object *o) {
    { std::unique_lock early(o->a); count = 1; }
    std::unique_lock guard(o->a);
    guard.unlock();
    count = 2;
    guard.lock(); // holds again
    rest();
}

NOINLINE static void let_go(std::unique_lock<std::mutex> &guard) {
    guard.unlock();
    rest();
    guard.lock();
}

NOINLINE static void released(Object *o) {
    std::unique_lock guard(o->a);
    let_go(guard);
}

NOINLINE static void retake(Object *o) {
    o->a.unlock();
    o->a.lock(); // holds inner
    rest();
    count = 3;
}

NOINLINE static void inner(Object *o) {
    std::lock_guard guard(o->a);
    retake(o);
}

NOINLINE static void either(Object *o) {
    if (no) {
        o->a.lock();
        count = 4;
    } else {
        count = 5;
        o->a.lock(); // may hold either
        count = 6;
    }
    rest();
    o->a.unlock();
}

NOINLINE static void looping(Object *o) {
    o->a.lock();
    for (int turn = 0; turn < three; turn++) {
        if (turn == three - 1) rest();
        o->a.unlock();
        o->a.lock(); // may hold looping
    }
    o->a.unlock();
}

NOINLINE static void optional(Object *o) {
    std::unique_lock taken(o->a, std::defer_lock), skipped(o->b, std::defer_lock);
    if (yes) taken.lock(); // holds optional
    if (no) skipped.lock();
    rest();
}

NOINLINE static void tried(Object *o) {
    if (!o->a.try_lock()) return; // holds tried
    std::lock_guard outer(o->nested); // holds tried
    { std::lock_guard twice(o->nested); count = 7; }
    rest();
    o->a.unlock();
}

NOINLINE static void reader(Object *o) {
    std::shared_lock guard(o->table); // holds reader
    rest();
}

NOINLINE static void switched(Object *o) {
    std::lock_guard guard(o->a); // holds switched
    switch (three) {
    case 0: count = 11; break;
    case 1: nap_ms(1); break;
    case 2: sched_yield(); break;
    case 3: rest(); count = 12; break;
    case 4: getpid(); break;
    case 5: puts(""); break;
    }
}

static void (*volatile hidden_lock)(Object *) = wrap_lock;

NOINLINE static void hidden(Object *o) {
    o->a.lock();
    o->a.unlock();
    hidden_lock(o); // holds hidden
    rest();
    o->a.unlock();
}

// A lock with no owner, and a wait of the program's own that lets it go through a pointer.
static void drop(int *word) { __sync_lock_release(word); }
static void (*ways_to_drop[2])(int *) = { drop, drop };

NOINLINE static void take(int *word) {
    while (!__sync_bool_compare_and_swap(word, 0, 1)) sched_yield();
}

NOINLINE static void wait_without(int *word, bool taken_meanwhile) {
    ways_to_drop[getpid() & 1](word);
    if (taken_meanwhile) std::thread([word] { name_thread("taker"); take(word); }).join();
    rest();
    count = 8;
}

static int words[3];

NOINLINE static void flagged(Object *) {
    take(&words[0]); // holds flagged
    rest();
    __sync_lock_release(&words[0]);
}

NOINLINE static void freed(Object *) {
    take(&words[1]);
    wait_without(&words[1], no);
    __sync_lock_release(&words[1]);
}

NOINLINE static void passed_on(Object *) {
    take(&words[2]);
    wait_without(&words[2], yes);
    __sync_lock_release(&words[2]);
}

int main() {
    int started = 0;
#define START(way) started++, std::thread([] { name_thread(#way); way(new Object); }).detach()
    START(guards), START(scoped), START(wrappers), START(again), START(released), START(inner);
    START(either), START(looping), START(optional), START(tried), START(reader), START(switched);
    START(hidden), START(flagged), START(freed), START(passed_on);
    while (resting < started) nap_ms(1);
    say_ready();
    pause();
}
