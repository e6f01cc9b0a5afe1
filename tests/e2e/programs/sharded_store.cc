// A service as C++ programs come: no thread has a name, and every type is a template. Two threads
// take two shards in opposite orders, 80 queue behind them from several places, and 20 are idle.
// build: g++ -std=c++17 -O1 -g -pthread {src} -o {exe}

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "../../cases/case.h"

namespace acme::storage {

template <class Key, class Value> class ShardedTableWithWriteAheadLog {
public:
    void move_entries_to(ShardedTableWithWriteAheadLog &other, std::atomic<int> &started)
    {
        std::lock_guard<std::mutex> ours(mutex_); // the first shard
        for (started++; started < 2;)
            std::this_thread::yield();
        std::lock_guard<std::mutex> theirs(other.mutex_); // the second shard
        other.entries_.merge(entries_);
    }

    [[gnu::noinline]] size_t count(const Key &key)
    {
        std::lock_guard<std::mutex> guard(mutex_);
        return entries_.count(key);
    }

private:
    std::mutex mutex_;
    std::map<Key, Value> entries_;
    size_t generation_ = 7;
};

using Table = ShardedTableWithWriteAheadLog<std::string, std::vector<std::map<int, std::string>>>;

struct Session {
    std::mutex mutex;
};

[[gnu::noinline]] void serve(Session &session, Table &table)
{
    std::lock_guard<std::mutex> guard(session.mutex);
    table.count("key");
}

} // namespace acme::storage

int main()
{
    using namespace acme::storage;
    static Table hot, cold;
    static Session sessions[16];
    static std::atomic<int> started;
    static std::mutex idle_mutex;
    static std::condition_variable work;
    std::vector<std::thread> threads;
    auto start = [&](std::function<void()> job) { threads.emplace_back(std::move(job)); };

    start([] { hot.move_entries_to(cold, started); });
    start([] { cold.move_entries_to(hot, started); });
    while (started < 2)
        std::this_thread::yield();
    for (int i = 0; i < 80; i++)
        start([i] { serve(sessions[i % 16], i % 16 < 14 ? hot : cold); });
    for (int i = 0; i < 20; i++)
        start([] {
            std::unique_lock<std::mutex> lock(idle_mutex);
            work.wait(lock, [] { return false; });
        });
    say_ready();
    threads.front().join();
}
