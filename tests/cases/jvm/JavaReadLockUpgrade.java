// A reader asks for the write lock. It is not the first reader, which has left, so only its thread-local count
// shows that it holds the lock. A later reader queues behind it.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaReadLockUpgrade
// verdict: deadlock
// wait: upgrader rwlock upgrader
// wait: latecomer rwlock upgrader
// cycle: upgrader
// lock: upgrader table (ReentrantReadWriteLock)
// at: upgrader table.writeLock().lock();
import java.util.concurrent.locks.ReentrantReadWriteLock;

public class JavaReadLockUpgrade {
    static final ReentrantReadWriteLock table = new ReentrantReadWriteLock();

    static void refresh() {
        table.readLock().lock();
        table.writeLock().lock();
    }

    public static void main(String[] args) throws InterruptedException {
        table.readLock().lock();
        new Thread(JavaReadLockUpgrade::refresh, "upgrader").start();
        while (table.getQueueLength() < 1) Thread.sleep(10);
        table.readLock().unlock();
        new Thread(() -> table.readLock().lock(), "latecomer").start();
        while (table.getQueueLength() < 2) Thread.sleep(10);
        System.out.println("ready");
    }
}
