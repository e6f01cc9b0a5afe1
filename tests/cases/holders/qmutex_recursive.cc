// Two threads take two QRecursiveMutexes in opposite orders. Each waits for a QMutex inside Qt.
// needs: qtbase5-dev pkg-config
// build: g++ -O2 -g -fPIC {src} -o {exe} $(pkg-config --cflags --libs Qt5Core)
// arch: x86_64
// verdict: deadlock
// wait: gui mutex worker
// wait: worker mutex gui
// cycle: gui worker

#include <QMutex>
#include <QSemaphore>
#include <QThread>
#include <cstdio>
#include <pthread.h>

QRecursiveMutex model_lock, view_lock;
QSemaphore model_taken, view_taken;

int main() {
    pthread_setname_np(pthread_self(), "gui");
    QThread *worker = QThread::create([] {
        QMutexLocker model(&model_lock);
        model_taken.release();
        view_taken.acquire();
        QMutexLocker view(&view_lock);
    });
    worker->setObjectName("worker");
    worker->start();
    QMutexLocker view(&view_lock);
    view_taken.release();
    model_taken.acquire();
    puts("ready");
    fflush(stdout);
    QMutexLocker model(&model_lock);
}
