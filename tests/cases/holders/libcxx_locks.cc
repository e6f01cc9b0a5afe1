// libc++'s shared_mutex and static guards, in one cycle. "late" is behind the queued "editor", which
// waits for the reader "early", which needs a static that "late" is building. libc++'s headers
// cannot be installed beside libunwind-dev, so the few exported functions are declared here.
// needs: libc++1-14 libc++abi1-14
// arch: x86_64
// build: gcc -x c++ -O2 -g -pthread {src} -o {exe} -l:libc++.so.1 -l:libc++abi.so.1
// verdict: deadlock
// wait: late rwlock editor
// wait: editor rwlock early
// wait: early once late
// cycle: late editor early
// lock: editor table
// lock: early settings
#include "../case.h"

namespace std { inline namespace __1 {
struct __shared_mutex_base {
    pthread_mutex_t __mut_;
    pthread_cond_t __gate1_, __gate2_;
    volatile unsigned __state_;
    __shared_mutex_base();
    void lock(), unlock(), lock_shared(), unlock_shared();
};
}}

std::__shared_mutex_base table;
static volatile bool building;

static int read_table() {
    building = true;
    while (!(table.__state_ >> 31)) usleep(1000);
    say_ready();
    table.lock_shared();
    table.unlock_shared();
    return 1;
}

__attribute__((noinline)) static int setting() {
    static int settings = read_table();
    return settings;
}

static void *early(void *) {
    name_thread("early");
    table.lock_shared();
    while (!building) usleep(1000);
    setting();
    table.unlock_shared();
    return nullptr;
}

static void *editor(void *) {
    name_thread("editor");
    while (!table.__state_) usleep(1000);
    table.lock();
    table.unlock();
    return nullptr;
}

int main() {
    name_thread("late");
    start(early, nullptr);
    start(editor, nullptr);
    return setting();
}
