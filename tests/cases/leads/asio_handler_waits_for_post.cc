// A handler posts to its own io_context and waits for the result. A timer keeps the reactor in the queue.
// needs: libasio-dev
// compilers: gcc clang
// build: {cxx} -std=c++17 -O2 -g1 -pthread {src} -o {exe}
// verdict: stalled
// wait: io futex io
// culprit: io

#include "../case.h"

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <future>
#include <thread>

NOINLINE static int fetch_setting(asio::io_context &io) {
    std::promise<int> value;
    asio::post(io, [&] { value.set_value(7); });
    return value.get_future().get();
}

int main() {
    name_thread("main");
    asio::io_context io(1);
    asio::steady_timer timer(io, std::chrono::hours(1));
    timer.async_wait([](auto) {});
    asio::post(io, [&] { printf("%d\n", fetch_setting(io)); });
    std::thread runner([&] {
        name_thread("io");
        io.run();
    });
    say_ready();
    while (getchar() != EOF) {}
    runner.join();
}
