// Divide and conquer on a fixed pool: some workers wait for running tasks, and those for queued ones.
// compilers: gcc clang
// build: {cxx} -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// culprit: worker*

#include "../task_pool.h"

NOINLINE static long sum(TaskPool &pool, long from, long to) {
    if (to - from < 2) return from;
    long middle = (from + to) / 2;
    auto left = pool.submit([=, &pool] { return sum(pool, from, middle); });
    auto right = pool.submit([=, &pool] { return sum(pool, middle, to); });
    return left.get() + right.get();
}

int main() {
    name_thread("main");
    TaskPool pool("worker", 4);
    auto total = pool.submit([&] { return sum(pool, 0, 1 << 20); });
    say_ready();
    while (getchar() != EOF) {}
}
