// "main" waits for a task that waits for a command, which prints a line every 50 ms.
// build: g++ -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// leads: none
#include "../task_pool.h"

int main() {
    name_thread("main");
    TaskPool pool("worker", 2);
    auto status = pool.submit(
        [] { return system("echo ready; while echo step; do sleep 0.05; done >/dev/null"); });
    return status.get();
}
