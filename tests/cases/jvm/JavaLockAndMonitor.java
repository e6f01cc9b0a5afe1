// A cache evicts under its ReentrantLock and tells a listener; the listener's synchronized method reads the cache.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaLockAndMonitor
// verdict: deadlock
// wait: evictor mutex reporter
// wait: reporter mutex evictor
// wait: request mutex evictor
// cycle: evictor reporter
// lock: evictor Metrics
// lock: reporter ReentrantLock
// frame: evictor onEvicted
// frame: evictor evictOldest
// frame: reporter countEntries
// frame: reporter publish
// at: evictor listener.onEvicted();
// at: reporter int entries = cache.countEntries();
import java.util.concurrent.Phaser;
import java.util.concurrent.locks.ReentrantLock;

public class JavaLockAndMonitor {
    static final Phaser bothHoldOne = new Phaser(2);

    static class Cache {
        final ReentrantLock lock = new ReentrantLock();
        int size = 10;

        void evictOldest(Metrics listener) {
            lock.lock();
            try {
                size--;
                bothHoldOne.arriveAndAwaitAdvance();
                listener.onEvicted();
            } finally {
                lock.unlock();
            }
        }

        int countEntries() {
            lock.lock();
            try {
                return size;
            } finally {
                lock.unlock();
            }
        }
    }

    static class Metrics {
        int evictions;

        synchronized void onEvicted() {
            evictions++;
        }

        synchronized void publish(Cache cache) {
            bothHoldOne.arriveAndAwaitAdvance();
            int entries = cache.countEntries();
            System.out.println(entries + " entries, " + evictions + " evictions");
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Cache cache = new Cache();
        Metrics metrics = new Metrics();
        Thread evictor = new Thread(() -> cache.evictOldest(metrics), "evictor");
        Thread reporter = new Thread(() -> metrics.publish(cache), "reporter");
        Thread request = new Thread(cache::countEntries, "request");
        evictor.start();
        reporter.start();
        while (evictor.getState() != Thread.State.BLOCKED || !cache.lock.hasQueuedThread(reporter)) Thread.sleep(10);
        request.start();
        while (!cache.lock.hasQueuedThread(request)) Thread.sleep(10);
        System.out.println("ready");
    }
}
