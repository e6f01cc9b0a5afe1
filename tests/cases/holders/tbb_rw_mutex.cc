// "late" waits behind the queued "editor", which waits for the reader "early", which wants the
// tbb::mutex that "late" has.
// needs: libtbb-dev
// build: g++ -O2 -g -pthread {src} -o {exe} -ltbb
// verdict: deadlock
// wait: late rwlock editor
// wait: editor rwlock early
// wait: early mutex late
// cycle: late editor early
#include "../case.h"
#include <oneapi/tbb/mutex.h>
#include <oneapi/tbb/rw_mutex.h>

tbb::rw_mutex table;
tbb::mutex journal;
static std::atomic<bool> reading;

static void *early(void *) {
    name_thread("early");
    tbb::rw_mutex::scoped_lock read(table, false);
    reading = true;
    tbb::mutex::scoped_lock write(journal);
    return nullptr;
}

static void *editor(void *) {
    name_thread("editor");
    while (!reading) usleep(1000);
    tbb::rw_mutex::scoped_lock write(table, true);
    return nullptr;
}

int main() {
    name_thread("late");
    tbb::mutex::scoped_lock write(journal);
    start(early, nullptr);
    start(editor, nullptr);
    for (; table.try_lock_shared(); usleep(1000)) table.unlock_shared();
    say_ready();
    tbb::rw_mutex::scoped_lock read(table, false);
}
