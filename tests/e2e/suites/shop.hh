#include <mutex>
#include <stdio.h>
#include <thread>
#include <unistd.h>

static std::mutex till;

__attribute__((noinline)) static void relock()
{
    std::lock_guard<std::mutex> first(till);
    std::lock_guard<std::mutex> second(till);
}
