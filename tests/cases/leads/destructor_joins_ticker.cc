// A destructor joins a heartbeat thread that nobody has told to stop.
// build: g++ -O2 -g -pthread {src} -o {exe}
// verdict: healthy
// wait: main join heartbeat
// culprit: main

#include "../case.h"

#include <thread>

struct Client {
    std::thread heartbeat{ [] {
        name_thread("heartbeat");
        for (;;) nap_ms(100);
    } };
    NOINLINE ~Client() {
        say_ready();
        heartbeat.join();
    }
};

int main() {
    name_thread("main");
    Client client;
}
