// An exception skips an unlock that is in no finally block, and the thread ends with the ReentrantLock held.
// jstack shows the waiters parked, names no owner and reports no deadlock.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaLockLeftByDeadThread
// verdict: abandoned
// wait: checkout-? mutex dead
// lock: checkout-? ReentrantLock
// frame: checkout-? reserve
// at: checkout-? stockLock.lock();
// says: bulk-import
import java.util.concurrent.locks.ReentrantLock;

public class JavaLockLeftByDeadThread {
    static final ReentrantLock stockLock = new ReentrantLock();
    static int stock = 100;

    static void reserve(String quantity) {
        stockLock.lock();
        stock -= Integer.parseInt(quantity);
        stockLock.unlock();
    }

    public static void main(String[] args) throws InterruptedException {
        Thread importer = new Thread(() -> reserve("a dozen"), "bulk-import");
        importer.start();
        importer.join();
        new Thread(() -> reserve("1"), "checkout-1").start();
        new Thread(() -> reserve("2"), "checkout-2").start();
        while (stockLock.getQueueLength() < 2) Thread.sleep(10);
        System.out.println("ready");
    }
}
