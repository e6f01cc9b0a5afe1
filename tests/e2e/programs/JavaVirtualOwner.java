// A virtual thread sleeps with a lock that a platform thread wants. It needs Java 21 to run.
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaVirtualOwner
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;

public class JavaVirtualOwner {
    public static void main(String[] args) throws Exception {
        ReentrantLock lock = new ReentrantLock();
        Runnable job = () -> {
            lock.lock();
            while (true) LockSupport.parkNanos(Long.MAX_VALUE);
        };
        Thread owner = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, job);
        while (!lock.isLocked() || owner.getState() == Thread.State.RUNNABLE) Thread.sleep(10);
        new Thread(lock::lock, "waiter").start();
        while (!lock.hasQueuedThreads()) Thread.sleep(10);
        System.out.println("ready");
    }
}
