// A service whose 30 threads all have the program's name and whose types are long templates. A
// rebalance and a compaction take two locks in opposite orders, and requests pile up behind them.
// With an argument, it is idle.
// build: g++ -O2 -g -pthread {src} -o {dir}/storage-server
// run: {dir}/storage-server
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace acme::storage {

std::atomic<int> inside;

void meet() {
    for (inside++; inside < 2;)
        std::this_thread::yield();
}

template <class Key, class Value, class Index = std::unordered_map<Key, std::vector<Value>>>
class ShardedTable {
public:
    [[gnu::noinline]] void rebalance() {
        std::lock_guard<std::mutex> index(index_mutex_); // rebalance takes
        meet();
        std::lock_guard<std::mutex> journal(journal_mutex_); // rebalance waits
        index_.rehash(64);
    }

    [[gnu::noinline]] void compact() {
        std::lock_guard<std::mutex> journal(journal_mutex_); // compact takes
        meet();
        std::lock_guard<std::mutex> index(index_mutex_); // compact waits
        index_.clear();
    }

    [[gnu::noinline]] void lookup(const Key &key) {
        std::lock_guard<std::mutex> index(index_mutex_); // lookup waits
        index_[key].emplace_back();
    }

private:
    Index index_;
    std::mutex index_mutex_, journal_mutex_;
};

class Pool {
public:
    explicit Pool(int size) {
        while (size--)
            threads_.emplace_back([this] {
                for (;;)
                    next()();
            });
    }

    void post(std::function<void()> job) {
        std::lock_guard<std::mutex> guard(mutex_);
        jobs_.push_back(std::move(job));
        has_jobs_.notify_one();
    }

private:
    std::function<void()> next() {
        std::unique_lock<std::mutex> guard(mutex_);
        has_jobs_.wait(guard, [this] { return !jobs_.empty(); }); // workers rest
        auto job = std::move(jobs_.front());
        jobs_.pop_front();
        return job;
    }

    std::mutex mutex_;
    std::condition_variable has_jobs_;
    std::deque<std::function<void()>> jobs_;
    std::vector<std::thread> threads_;
};

} // namespace acme::storage

int main(int argc, char **) {
    using namespace acme::storage;
    ShardedTable<std::string, std::map<std::string, std::vector<std::string>>> table;
    Pool acceptors(4), requests(25);

    if (argc == 1) {
        requests.post([&] { table.rebalance(); puts("rebalanced"); });
        requests.post([&] { table.compact(); puts("compacted"); });
        while (inside < 2)
            std::this_thread::yield();
        for (int i = 0; i < 20; i++)
            requests.post([&] { table.lookup("key"); puts("found"); });
    }
    puts("ready");
    fflush(stdout);
    for (;;)
        std::this_thread::sleep_for(std::chrono::hours(1)); // main rests
}
