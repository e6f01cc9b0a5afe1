// "main" waits for a task that takes next to no CPU, but writes a block every 50 ms.
// build: g++ -std=c++20 -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// leads: none
#include "../task_pool.h"

#include <fcntl.h>

int main() {
    name_thread("main");
    TaskPool pool("worker", 2);
    auto download = pool.submit([] {
        int file = open("/dev/null", O_WRONLY);
        say_ready();
        while (write(file, "block", 5) == 5) usleep(50000);
    });
    download.get();
}
