// "late" waits behind the queued "editor", which waits for the reader "early", which wants the QMutex
// that "late" has.
// needs: qtbase5-dev pkg-config
// build: g++ -O2 -g -fPIC -pthread {src} -o {exe} $(pkg-config --cflags --libs Qt5Core)
// verdict: deadlock
// wait: late rwlock editor
// wait: editor rwlock early
// wait: early mutex late
// cycle: late editor early
// lock: editor table
#include "../case.h"
#include <QMutex>
#include <QReadWriteLock>
#include <atomic>

QReadWriteLock table;
QMutex journal;
static std::atomic<bool> reading;

static void *early(void *) {
    name_thread("early");
    QReadLocker read(&table);
    reading = true;
    QMutexLocker write(&journal);
    return nullptr;
}

static void *editor(void *) {
    name_thread("editor");
    while (!reading) usleep(1000);
    QWriteLocker write(&table);
    return nullptr;
}

int main() {
    name_thread("late");
    QMutexLocker write(&journal);
    start(early, nullptr);
    start(editor, nullptr);
    for (; table.tryLockForRead(); usleep(1000)) table.unlock();
    say_ready();
    QReadLocker read(&table);
}
