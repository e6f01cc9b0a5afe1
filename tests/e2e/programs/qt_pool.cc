// The jobs of a Qt pool wait for a semaphore that nobody releases, and main waits for the pool.
// needs: qtbase5-dev pkg-config
// arch: x86_64
// build: g++ -O2 -g -fPIC {src} -o {exe} $(pkg-config --cflags --libs Qt5Core)
#include <QSemaphore>
#include <QThreadPool>
#include <cstdio>

QSemaphore started, connections;

int main() {
    QThreadPool pool;

    pool.setMaxThreadCount(2);
    for (int i = 0; i < 2; i++)
        pool.start([] {
            started.release();
            connections.acquire(); // jobs wait
            puts("connected");
        });
    started.acquire(2);
    puts("ready");
    fflush(stdout);
    pool.waitForDone(); // main waits
    puts("done");
}
