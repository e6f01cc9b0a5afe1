// Each thread waits for a lock that main holds, and that is reached in another way.
// build: g++ -O2 -g -pthread {src} -o {exe}
// build: g++ -O0 -gdwarf-4 -pthread {src} -o {dir}/unoptimized
#include <array>
#include <cstdio>
#include <memory>
#include <mutex>
#include <sys/prctl.h>
#include <thread>
#include <unistd.h>

#define FRAME __attribute__((noipa))

struct Account {
    long balance;
    std::mutex lock;
};
struct Savings : Account {
    int rate;
};

namespace town
{
struct {
    char ledger[100];
    Savings branches[3][4];
} bank;
} // namespace town

std::array<std::mutex, 8> stripes;
std::mutex plain;
alignas(8) char storage[128];

class Cache
{
  public:
    FRAME void get()
    {
        std::lock_guard<std::mutex> guard(mutex_);
        hits_++;
    }
    FRAME void charge()
    {
        std::lock_guard<std::mutex> guard(owner_->lock);
        hits_++;
    }
    long hits_ = 0;
    std::mutex mutex_;
    std::unique_ptr<Account> owner_ = std::make_unique<Account>();
};

FRAME std::mutex &function_static()
{
    static Account local;
    return local.lock;
}

template <typename Body> void wait_for(const char *name, std::mutex &held, Body body)
{
    held.lock();
    std::thread([=] {
        prctl(PR_SET_NAME, name);
        body();
    }).detach();
}

void wait_for(const char *name, std::mutex &held)
{
    wait_for(name, held, [&held] { held.lock(); });
}

int main()
{
    Cache *cache = new Cache;

    wait_for("plain", plain);
    wait_for("nested", town::bank.branches[2][1].lock);
    wait_for("stripe", stripes[5]);
    wait_for("static", function_static());
    wait_for("storage", *new (storage + 24) std::mutex);
    wait_for("member", cache->mutex_, [=] { cache->get(); });
    wait_for("owned", cache->owner_->lock, [=] { cache->charge(); });
    puts("ready");
    fflush(stdout);
    return getchar();
}
