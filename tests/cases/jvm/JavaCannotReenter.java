// Two waiters are woken, one by notify and one by signal, and each needs its lock back from a thread that waits for
// what the waiter still holds. Their timeouts are no way out. jstack reports neither cycle.
// needs: openjdk-17-jdk-headless
// build: javac --release 11 -d {dir} {src}
// run: java -XX:-UsePerfData -cp {dir} JavaCannotReenter
// verdict: deadlock
// wait: notified mutex notifier
// wait: notifier mutex notified
// wait: signalled mutex signaller
// wait: signaller mutex signalled
// cycle: notified notifier
// cycle: signalled signaller
// lock: notified inbox
// lock: signalled queueLock
// taken: notified synchronized (session) { // kept
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;

public class JavaCannotReenter {
    static final Object session = new Object(), inbox = new Object(), batch = new Object();
    static final ReentrantLock queueLock = new ReentrantLock();
    static final Condition filled = queueLock.newCondition();

    interface Job {
        void run() throws InterruptedException;
    }

    static void start(String name, Thread.State until, Job job) throws InterruptedException {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (InterruptedException stop) {
                throw new IllegalStateException(stop);
            }
        }, name);
        thread.start();
        while (thread.getState() != until) Thread.sleep(10);
    }

    public static void main(String[] args) throws InterruptedException {
        start("notified", Thread.State.TIMED_WAITING, () -> {
            synchronized (session) { // kept
                synchronized (inbox) {
                    inbox.wait(3_600_000);
                }
            }
        });
        start("notifier", Thread.State.BLOCKED, () -> {
            synchronized (inbox) {
                inbox.notify();
                synchronized (session) {
                    inbox.notify();
                }
            }
        });
        start("signalled", Thread.State.TIMED_WAITING, () -> {
            synchronized (batch) {
                queueLock.lock();
                filled.await(1, TimeUnit.HOURS);
            }
        });
        start("signaller", Thread.State.BLOCKED, () -> {
            queueLock.lock();
            filled.signal();
            synchronized (batch) {
                queueLock.unlock();
            }
        });
        System.out.println("ready");
    }
}
