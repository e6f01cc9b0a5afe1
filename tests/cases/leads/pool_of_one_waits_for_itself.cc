// The only worker waits for a task that is queued behind it. "main" is merely its victim.
// build: g++ -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: stalled|deadlock|abandoned
// culprit: worker0
// idle: main
#include "../task_pool.h"

int main() {
    name_thread("main");
    TaskPool pool("worker", 1);
    auto outer = pool.submit([&] { pool.submit([] {}).get(); });
    say_ready();
    outer.get();
}
