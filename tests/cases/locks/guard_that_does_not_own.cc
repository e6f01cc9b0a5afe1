// The holder of an ownerless lock has exited. A bystander sleeps with a guard that points at the
// lock and would release it, had it taken it; another will take it and release it later. Neither
// may be blamed.
// build: g++ -std=c++17 -O2 -g -pthread {src} -o {exe}
// verdict: stalled
// wait: main rwlock -

#include "../case.h"

#include <shared_mutex>
#include <thread>

static std::shared_mutex catalog;
static pthread_barrier_t all_in_place;

NOINLINE static void rest() {
    pthread_barrier_wait(&all_in_place);
    nap_ms(3600 * 1000);
}

NOINLINE static void lock_if(std::shared_lock<std::shared_mutex> &guard, bool wanted) {
    if (wanted) guard.lock();
}

static void bystander(bool wanted) {
    name_thread("bystander");
    std::shared_lock guard(catalog, std::defer_lock);
    lock_if(guard, wanted);
    rest();
}

NOINLINE static void rest_then_lock() {
    rest();
    catalog.lock_shared();
}

static void latecomer() {
    name_thread("latecomer");
    rest_then_lock();
    catalog.unlock_shared();
}

int main(int argc, char **) {
    name_thread("main");
    pthread_barrier_init(&all_in_place, nullptr, 3);
    std::thread([] { catalog.lock_shared(); }).join();
    std::thread(bystander, argc > 1).detach();
    std::thread(latecomer).detach();
    pthread_barrier_wait(&all_in_place);
    say_ready();
    catalog.lock();
    catalog.unlock();
}
